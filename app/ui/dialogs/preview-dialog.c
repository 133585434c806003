#include "app/ui/dialogs/preview-dialog.h"

#include <glib/gi18n.h>
#include <math.h>

#include "app/ui/dialogs/dialogs.h"
#include "app/ui/widgets/widgets.h"
#include "app/view/format.h"
#include "core/analysis/saturation.h"

static guint
count_saturating(const QsInspection *inspection)
{
  guint count = 0;

  for (guint i = 0; i < inspection->findings->len; i++) {
    const QsFinding *finding = g_ptr_array_index(inspection->findings, i);
    count += g_str_equal(finding->code, QS_SATURATION_CODE) ? finding->nodes->len : 0;
  }
  return count;
}

/* @value: (transfer full). @gain: above 0 for the better, below for the worse */
static void
add_row(GtkBox *rows, const char *key, char *value, double gain)
{
  qs_widget_set_class(qs_add_fact(rows, key, value), gain > 0 ? "success" : "warning", gain != 0);
}

static void
add_fault_count(GtkBox *rows, const char *key, guint before, guint after)
{
  add_row(rows, key, g_strdup_printf("%u → %u", before, after), (double)before - after);
}

static GtkWidget *
create_comparison(const QsPreview *preview)
{
  const QsInspection *before = preview->before, *after = preview->after;
  GtkBox *rows = GTK_BOX(qs_box_new(GTK_ORIENTATION_VERTICAL, 8, "sheet comparison"));
  g_autofree char *share_before = qs_format_share(before->integer_macs, before->macs);
  g_autofree char *share_after = qs_format_share(after->integer_macs, after->macs);

  add_fault_count(rows, _("Groups that do not fuse"), before->n_blocked, after->n_blocked);
  add_row(rows, _("Multiply-adds in INT8"), g_strdup_printf("%s → %s", share_before, share_after),
          (double)after->integer_macs - (double)before->integer_macs);
  add_fault_count(rows, _("Nodes that can saturate"), count_saturating(before),
                  count_saturating(after));
  if (!isnan(preview->worst_loss_db))
    add_row(rows, _("Worst SQNR of a constant"), qs_format_db(preview->worst_loss_db, 1), -1);
  return GTK_WIDGET(rows);
}

static char *
describe_effect(const QsPreview *preview)
{
  if (preview->cures.n_rescaled + preview->cures.n_exact > 0) {
    g_autofree char *cures = qs_cure_report_describe(&preview->cures);
    return g_strjoin("\n\n",
                     _("Saturation on AVX2 is cured, and any other repair keeps the values."),
                     cures, NULL);
  }

  const char *values = preview->is_exact
                           ? _("Every value stays the same, as ONNX defines it. Nodes that then "
                               "fuse may round a little differently.")
                           : _("Values change; a profile shows the effect on the output.");
  g_autofree char *effect =
      g_strjoin(" ", values, preview->is_slower ? _("These nodes get slower.") : NULL, NULL);

  return g_strjoin(" ", effect,
                   count_saturating(preview->after) > count_saturating(preview->before)
                       ? _("More nodes then run on integers, where AVX2 can saturate. “Repair the "
                           "Model” cures that.")
                       : NULL,
                   NULL);
}

static void
apply(GObject *comparison)
{
  QsSession *session = g_object_get_data(comparison, "session");

  qs_preview_apply(g_object_get_data(comparison, "preview"), session->document);
}

void
qs_show_preview(GtkWindow *parent, QsSession *session, QsPreview *preview)
{
  g_autofree char *heading = g_strdup_printf(
      ngettext("Apply %u Repair?", "Apply %u Repairs?", preview->n_added), preview->n_added);
  g_autofree char *body = describe_effect(preview);
  GObject *comparison = G_OBJECT(create_comparison(preview));

  g_object_set_data_full(comparison, "session", g_object_ref(session), g_object_unref);
  g_object_set_data_full(comparison, "preview", qs_preview_ref(preview),
                         (GDestroyNotify)qs_preview_unref);
  qs_ask_to_apply(parent, heading, body, GTK_WIDGET(comparison), _("_Apply"),
                  g_cclosure_new_object_swap(G_CALLBACK(apply), comparison));
}
