/* Which screen is showing, and where the user is in it. */
#ifndef OVERDECK_VIEW_H
#define OVERDECK_VIEW_H

#include "fleet.h"
#include "scene.h"

enum { WHEEL_PITCH = 92 }; /* pixels from one machine to the next */

/* What the user has opened over the overview or a tile. */
typedef enum { PANEL_NONE, PANEL_RECAP, PANEL_STOP, PANEL_MACHINES } Panel;

/* A screen, and which of its many possible contents: another question is another subject. */
typedef struct {
  Screen screen;
  unsigned edition;
} Subject;

typedef struct {
  char agent_id[ID_SIZE]; /* the tile in view, or "" for the overview */
  Panel panel;
  unsigned moves; /* counts changes of tile and panel */

  struct {
    char agent_id[ID_SIZE], agent_name[NAME_SIZE];
    Recap content;  /* a copy, which holds still while it is read */
    bool announced; /* it came up by itself, and leaves by itself */
  } recap;

  struct {
    bool open;
    const char *failure; /* a heading, or NULL for plain news */
    char text[LINE_SIZE];
    unsigned count;
  } notice;

  Subject shown;
  Millis shown_at, ticked_at;
  int scroll; /* pixels of the page above the window */
  int slide;  /* pixels that a tile is to the right of its place */
} View;

/* The agent whose tile is in view, or NULL. */
const Agent *view_agent(const Device *device);

/* False when something has changed the subject since the last tick laid out the picture. */
bool view_is_current(const Device *device);

/* Whether this subject has been on the glass long enough for a touch to be meant for it. */
bool view_is_settled(const Device *device);

/* For how long this subject has been on the glass with nobody touching it. */
Millis view_unattended_ms(const Device *device);

/* Moves around the ring of overview and tiles, by 1 or -1. */
void view_turn(Device *device, int step);
void view_show_overview(Device *device);
void view_open_panel(Device *device, Panel panel);
void view_close_panel(Device *device);

/* Brings up a recap, unless the user is busy with something else. */
void view_announce_recap(Device *device, const char *agent_id, const char *agent_name, const Recap *recap);

/* Shows a failure for a few seconds. `heading` must be a constant. */
void view_report(Device *device, const char *heading, const char *text);

void view_tick(Device *device);
void view_on_focus(Device *device, Json message);
void view_on_toast(Device *device, Json message);

#endif
