/* The list that every reader of labels fills, with the checks that they share. */
#include "core/samples/samples-private.h"

#include <glib/gi18n-lib.h>
#include <math.h>

gboolean
qs_labels_add(const QsSamples *samples, GArray *labels, double number, GError **error)
{
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  gint64 last = samples->n_classes > 0 ? samples->n_classes - 1 : G_MAXINT;

  if (number >= 0 && number <= (double)last && number == floor(number)) {
    g_array_append_val(labels, (guint){(guint)number});
    return TRUE;
  }
  g_ascii_formatd(digits, sizeof digits, "%.15g", number);
  if (samples->n_classes > 0)
    return QS_FAIL(error, QS_ERROR_DATA,
                   _("%s is not one of the model’s classes, which go from 0 to %lld."), digits,
                   (long long)last);
  return QS_FAIL(error, QS_ERROR_DATA, _("%s is not the number of a class."), digits);
}

gboolean
qs_labels_check_count(const QsSamples *samples, const char *path, gint64 count, GError **error)
{
  if (count != samples->count)
    qs_set_error(error, QS_ERROR_DATA,
                 _("The number of labels in “%s” is %lld, but the number of samples is %u."), path,
                 (long long)count, samples->count);
  return count == samples->count;
}

gboolean
qs_labels_by_class(const QsSamples *samples, GHashTable *numbers, GArray *labels, GError **error)
{
  for (guint i = 0; i < samples->sets->len; i++) {
    const QsSampleSet *set = g_ptr_array_index(samples->sets, i);
    g_autofree char *name = qs_sample_set_dup_class(set);
    gpointer number = NULL;
    if (!name || !g_hash_table_lookup_extended(numbers, name, NULL, &number))
      return QS_FAIL(error, QS_ERROR_DATA,
                     name ? _("The subfolder “%s” is not in the list of classes.")
                          : _("“%s” is in no subfolder, so it has no class."),
                     name         ? name
                     : *set->name ? set->name
                                  : samples->path);
    for (guint k = 0; k < set->count; k++) {
      if (!qs_labels_add(samples, labels, GPOINTER_TO_UINT(number), error)) {
        g_prefix_error(error, _("The subfolder “%s”: "), name);
        return FALSE;
      }
    }
  }
  return TRUE;
}
