/* The ways in which detectors lay out their boxes, and which of them a model's outputs fit. */
#pragma once

#include "core/samples/model-notes.h"

#define QS_BOX_LAYOUT_NAMES "yolox|yolov5|yolov8|detr|ssd|decoded"
#define QS_MAX_GRIDS 4

/* In the order of those names. */
typedef enum {
  QS_BOXES_YOLOX,
  QS_BOXES_YOLOV5,
  QS_BOXES_YOLOV8,
  QS_BOXES_DETR,
  QS_BOXES_SSD,
  QS_BOXES_DECODED,
  QS_N_BOX_LAYOUTS,
} QsBoxLayoutKind;

/* Where one number of each box is: at @first, and @step further on for each next box. */
typedef struct {
  int output; /* among the graph's; -1 if there is no such number */
  gint64 first;
  gint64 step;
  gint64 next; /* from there to the next number of the same box: a coordinate, or a class's score */
} QsBoxColumn;

typedef struct {
  QsBoxLayoutKind kind;
  gint64 n_boxes;   /* negative if that is not yet known */
  gint64 n_classes; /* 0 if the model does not tell; a class for “no object” may be among them */
  QsBoxColumn box;
  QsBoxColumn confidence; /* the objectness, or the score where the class is given */
  QsBoxColumn scores;     /* one for each class */
  QsBoxColumn category;
  QsBoxColumn count;    /* of the boxes that are not padding */
  gboolean has_corners; /* rather than a centre and a size */
  gboolean is_y_first;
  gboolean needs_suppression;
  const int *strides; /* (nullable), static, ended by 0: of the grids whose cells are the boxes */
} QsBoxLayout;

typedef struct {
  const QsGraph *graph;
  const QsModelNotes *notes;
  /* Of QsTensor. Each is (nullable): one sample's, to settle the sizes that the graph leaves free
   */
  const GPtrArray *feeds;
  const GPtrArray *outputs;
} QsDetector;

/* @size: (out): across and down; negative where it is free. Returns: FALSE if no input is an image
 */
gboolean qs_detector_get_input_size(const QsDetector *detector, gint64 size[2]);
gboolean qs_detector_has_free_size(const QsDetector *detector);

/* Returns: a bit for each kind that the shapes and the metadata point to; 0 for another model */
guint qs_detector_list_layouts(const QsDetector *detector);

/* Fails unless the layout @name (nullable) can read the outputs, or else exactly one fits. */
gboolean qs_detector_find_layout(const QsDetector *detector, const char *name, QsBoxLayout *layout,
                                 GError **error);
const char *qs_box_layout_name(QsBoxLayoutKind kind);
