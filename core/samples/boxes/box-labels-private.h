#pragma once

#include "core/samples/samples-private.h"

typedef struct {
  guint id;
  char *name; /* (nullable) */
  gboolean is_used;
} QsCategory;

typedef struct {
  GArray *boxes;  /* (nullable): of QsBox; a box's category is its place in the list of those */
  double size[2]; /* the photo's width and height in the boxes' units; 0 for its own pixels */
} QsLabelledPhoto;

struct QsBoxLabels {
  char *path;
  gboolean has_own_ids; /* else a category's id is the model's class */
  GArray *photos;       /* of QsLabelledPhoto, for each sample */
  GArray *categories;   /* of QsCategory */
  GHashTable *places;   /* in those, by id */
  guint n_boxes;
};

/* Returns: (transfer full) */
QsBoxLabels *qs_box_labels_new(const QsSamples *samples, const char *path);
/* Adds it if it is new. Returns: (transfer none): valid until the next one is added */
QsCategory *qs_box_labels_get_category(QsBoxLabels *labels, guint id);
/* @box: with an id for its category. Fails, without saying where, past the limits. */
gboolean qs_box_labels_add(QsBoxLabels *labels, guint photo, QsBox box, GError **error);

/* labels-yolo.c */
gboolean qs_folder_has_yolo_labels(const QsSamples *samples, const char *folder);
gboolean qs_box_labels_read_yolo(QsBoxLabels *labels, const QsSamples *samples, GError **error);
gboolean qs_box_labels_read_yolo_file(QsBoxLabels *labels, guint photo, const char *path,
                                      gboolean has_key_points, GError **error);
/* labels-coco.c */
gboolean qs_box_labels_read_coco(QsBoxLabels *labels, const QsSamples *samples, GError **error);

/* Returns: (transfer full): the path of a photo in the samples' folder, or else its name */
char *qs_samples_dup_photo_name(const QsSamples *samples, guint photo);
