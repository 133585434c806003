/* An object in a photo, and where that photo lies in a model's input. */
#pragma once

#include <glib.h>

typedef struct {
  double left, top, right, bottom;
  float score;       /* 1 for a label */
  guint category;    /* its class */
  gboolean is_crowd; /* a label around many objects, which need not be found */
} QsBox;

/* Each pair is across and then down. A photo's pixel p is the input's pixel p * scale + offset. */
typedef struct {
  int photo[2];
  int input[2];
  double scale[2];
  double offset[2];
} QsFrame;

/* Returns: @box, moved from the photo's pixels to the input's */
static inline QsBox
qs_frame_to_input(const QsFrame *frame, QsBox box)
{
  box.left = box.left * frame->scale[0] + frame->offset[0];
  box.right = box.right * frame->scale[0] + frame->offset[0];
  box.top = box.top * frame->scale[1] + frame->offset[1];
  box.bottom = box.bottom * frame->scale[1] + frame->offset[1];
  return box;
}

static inline double
qs_frame_map_back(const QsFrame *frame, int axis, double place)
{
  return CLAMP((place - frame->offset[axis]) / frame->scale[axis], 0, frame->photo[axis]);
}

/* The other way, and cut to the photo. */
static inline QsBox
qs_frame_to_photo(const QsFrame *frame, QsBox box)
{
  box.left = qs_frame_map_back(frame, 0, box.left);
  box.right = qs_frame_map_back(frame, 0, box.right);
  box.top = qs_frame_map_back(frame, 1, box.top);
  box.bottom = qs_frame_map_back(frame, 1, box.bottom);
  return box;
}
