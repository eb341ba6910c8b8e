#ifndef OVERDECK_PROTOCOL_H
#define OVERDECK_PROTOCOL_H

#include "device.h"
#include "frame.h"

/* Hands a frame to the module that owns it, and ignores what none does. Its context is the Device. */
FrameHandler protocol_on_frame;

/* Drops all that the host said, and whatever was under way with it. */
void protocol_forget_session(Device *device);

#endif
