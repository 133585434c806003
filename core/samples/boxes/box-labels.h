/* The objects that are labelled in photos. */
#pragma once

#include "core/graph/job.h"
#include "core/samples/boxes/box.h"

/* Reference-counted; unchanged once it is read. */
typedef struct QsBoxLabels QsBoxLabels;

QsBoxLabels *qs_box_labels_ref(QsBoxLabels *labels);
void qs_box_labels_unref(QsBoxLabels *labels);

/* Tells which of a model's classes each of the labels' categories is.
 * @n_classes: 0 if that is not known. @names: the model's; may be empty.
 * Returns: (transfer full): of guint */
GArray *qs_box_labels_match_classes(const QsBoxLabels *labels, gint64 n_classes,
                                    const GPtrArray *names, GError **error);
/* Returns: (nullable): NULL if the labels give it no name. @classes: from the function above */
const char *qs_box_labels_name_class(const QsBoxLabels *labels, const GArray *classes,
                                     guint number);

/* @photo: see qs_samples_original_index(). Returns: (transfer full): of QsBox, in its pixels */
GArray *qs_box_labels_list(const QsBoxLabels *labels, guint photo, const QsFrame *frame,
                           const GArray *classes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(QsBoxLabels, qs_box_labels_unref)
