/* A row for each option of one of the core's tables: a menu of choices, or a field to type in. */
#pragma once

#include <gtk/gtk.h>

#include "core/samples/samples.h"

/* Returns FALSE, with @error set, if the option does not take @text. It is empty for “not set”. */
typedef gboolean (*QsOptionFunc)(guint option, const char *text, gpointer user_data,
                                 GError **error);

#define QS_TYPE_OPTION_GRID (qs_option_grid_get_type())
G_DECLARE_FINAL_TYPE(QsOptionGrid, qs_option_grid, QS, OPTION_GRID, GtkGrid)

/* Each fills an empty grid. Options are counted as in their table. @unset: the word for “not set”
 */
void qs_option_grid_add_quantizer(QsOptionGrid *self, const char *unset, QsOptionFunc changed,
                                  gpointer user_data);
void qs_option_grid_add_samples(QsOptionGrid *self, QsOptionFunc changed, gpointer user_data);

/* Neither calls the QsOptionFunc. */
void qs_option_grid_show_quantizer(QsOptionGrid *self, const QsQuantOptions *options);
/* With @samples (nullable), it shows the options that concern them, with the values in force. */
void qs_option_grid_show_samples(QsOptionGrid *self, const QsSampleOptions *options,
                                 const QsSamples *samples);

/* Sets or unsets one of @options, from what a QsOptionFunc is given. */
gboolean qs_quant_options_set_text(QsQuantOptions *options, guint option, const char *text,
                                   GError **error);
