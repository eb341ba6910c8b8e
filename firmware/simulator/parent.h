/*
 * Messages to and from the process that started this one, on stdin and stdout. Each is a type, a
 * length and a payload. The type, the length and every `number` below are 32-bit little-endian.
 * clients/simulator/board-wire.ts is the other end.
 */
#ifndef SIMULATOR_PARENT_H
#define SIMULATOR_PARENT_H

#include "system.h"

typedef enum {
  REPORT_BOOTED,     /* the running slot's number, then its version */
  REPORT_SCENE,      /* what device_describe() wrote */
  REPORT_ROWS,       /* the first row's number, then whole rows of RGB565 */
  REPORT_TONE,       /* a DeviceTone's number */
  REPORT_MICROPHONE, /* the number 1 for on, or 0 */
  REPORT_BRIGHTNESS, /* a number from 0 to 100 */
} Report;

typedef enum {
  ORDER_TOUCH,         /* three numbers: a DeviceTouch, x and y */
  ORDER_AUDIO,         /* samples */
  ORDER_WATCH,         /* the number 1 to be sent rows, or 0 */
  ORDER_CUT_IN_UPDATE, /* lose power once this number of bytes is in the spare slot */
  ORDER_CUT_ON_TRIAL,  /* lose power when a new image boots, before a host can welcome it */
} Order;

enum { ORDER_MAX_BYTES = 16 * 1024 };

typedef void OrderHandler(void *context, Order order, const uint8_t *payload, size_t length);

/* Reads stdin once, and hands on each order that is now whole. False when the parent has gone. */
bool parent_read(OrderHandler *handle, void *context);

/* These block until the parent has room, and do nothing if it has gone. */
void parent_report(Report report, const void *bytes, size_t length);
void parent_report_number(Report report, uint32_t number, const void *rest, size_t rest_length);

#endif
