#ifndef OVERDECK_PROTOCOL_H
#define OVERDECK_PROTOCOL_H

#include "frame.h"

/* Hands a frame to the module that owns it, and ignores what none does. Its context is the Device. */
FrameHandler protocol_on_frame;

#endif
