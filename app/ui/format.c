#include "app/ui/format.h"

#include <glib/gi18n.h>
#include <math.h>

char *
qs_format_ms(double ms)
{
  if (!(ms > 0))
    return g_strdup(QS_NO_FIGURE);
  if (ms < 0.001)
    return g_strdup_printf(_("<%.3f ms"), 0.001);
  return g_strdup_printf(_("%.*f ms"), ms >= 10 ? 1 : ms >= 0.1 ? 2 : 3, ms);
}

char *
qs_format_db(double db, int decimals)
{
  if (isnan(db))
    return g_strdup(QS_NO_FIGURE);
  if (isinf(db))
    return g_strdup(db > 0 ? _("exact") : _("overflow"));
  /* Not "-0.0". */
  return g_strdup_printf(_("%.*f dB"), decimals, fabs(db) <= 0.5 * pow(10, -decimals) ? 0 : db);
}

char *
qs_format_share(guint64 part, guint64 whole)
{
  double percent = whole > 0 ? 100.0 * (double)part / (double)whole : 0;

  if (part > 0 && percent < 1)
    return g_strdup("<1%");
  return g_strdup_printf("%.0f%%", part < whole ? MIN(percent, 99) : percent);
}

char *
qs_format_node_count(guint count)
{
  return g_strdup_printf(ngettext("%u node", "%u nodes", count), count);
}

const char *
qs_precision_label(QsPrecision precision)
{
  static const char *const labels[] = {
      [QS_PRECISION_KEEP] = QS_NO_FIGURE,
      [QS_PRECISION_FP32] = "FP32",
      [QS_PRECISION_FP16] = "FP16",
      [QS_PRECISION_INT8] = "INT8",
  };
  return labels[precision];
}

double
qs_shown_latency(const QsState *state, QsHandle node, QsRunKind run)
{
  const QsNodeProfile *profile = &state->profile->nodes[node];
  return profile->latency_ms[run] + (state->diagram->folded ? profile->qdq_ms[run] : 0);
}

gboolean
qs_node_matches(const QsNode *node, const char *text)
{
  return strcasestr(node->op, text) || strcasestr(node->id, text) || strcasestr(node->name, text);
}

const char *
qs_run_label(QsRunKind run)
{
  static const char *const labels[] = {
      [QS_RUN_UNFUSED] = N_("Unfused"),
      [QS_RUN_TARGET] = N_("As the target fuses"),
      [QS_RUN_BUILTIN] = N_("Fully fused"),
  };
  return _(labels[run]);
}
