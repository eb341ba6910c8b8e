#ifndef OVERDECK_GALLERY_H
#define OVERDECK_GALLERY_H

/* Takes the rig through every screen, with short texts and the longest, and calls `visit` at each. */
void gallery_tour(void (*visit)(const char *name));

#endif
