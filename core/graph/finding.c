#include "core/graph/finding.h"

#include <glib/gi18n-lib.h>
#include <math.h>

const char *
qs_severity_name(QsSeverity severity)
{
  static const char *const names[] = {"note", "warning", "error"};

  return names[severity];
}

void
qs_repair_free(QsRepair *repair)
{
  g_free(repair->tensor);
  g_free(repair);
}

char *
qs_repair_describe_effect(const QsRepair *repair)
{
  if (repair->exact)
    return g_strdup(repair->slower ? _("same values, slower") : _("same values"));
  if (isnan(repair->loss_db))
    return g_strdup(_("changes values"));
  return g_strdup_printf(_("lossy: keeps %.1f dB"), repair->loss_db);
}

QsFinding *
qs_finding_new(const char *code, QsSeverity severity, const char *title)
{
  QsFinding *finding = g_new0(QsFinding, 1);

  finding->code = code;
  finding->severity = severity;
  finding->title = g_strdup(title);
  finding->nodes = g_array_new(FALSE, FALSE, sizeof(QsHandle));
  finding->repairs = g_ptr_array_new_with_free_func((GDestroyNotify)qs_repair_free);
  finding->tensor = QS_NO_HANDLE;
  finding->harm_db = NAN;
  return finding;
}

void
qs_finding_free(QsFinding *finding)
{
  g_free(finding->title);
  g_free(finding->message);
  g_free(finding->edge_label);
  g_array_unref(finding->nodes);
  g_ptr_array_unref(finding->repairs);
  g_free(finding);
}

void
qs_finding_add_node(QsFinding *finding, QsHandle node)
{
  if (node != QS_NO_HANDLE)
    qs_handles_add(finding->nodes, node);
}

const QsRepair *
qs_finding_harmless_repair(const QsFinding *finding)
{
  for (guint i = 0; i < finding->repairs->len; i++) {
    const QsRepair *repair = g_ptr_array_index(finding->repairs, i);
    if (repair->exact && !repair->slower)
      return repair;
  }
  return NULL;
}

static double
rank_harm(const QsFinding *finding)
{
  if (!isnan(finding->harm_db))
    return finding->harm_db;
  return finding->severity == QS_SEVERITY_ERROR ? QS_LOST_SIGNAL_DB : INFINITY;
}

int
qs_finding_compare_harm(const QsFinding *a, const QsFinding *b)
{
  const QsSaturationFigures *first = &a->saturation, *second = &b->saturation;

  if (a->severity != b->severity)
    return (int)b->severity - (int)a->severity;
  if (rank_harm(a) != rank_harm(b))
    return rank_harm(a) < rank_harm(b) ? -1 : 1;
  /* All nodes that saturate have one harm. */
  return (first->wrong_share < second->wrong_share) - (first->wrong_share > second->wrong_share);
}

static int
compare_findings(gconstpointer first, gconstpointer second)
{
  const QsFinding *a = *(QsFinding *const *)first;
  const QsFinding *b = *(QsFinding *const *)second;
  int by_harm = qs_finding_compare_harm(a, b);

  return by_harm != 0 ? by_harm : (a->macs < b->macs) - (a->macs > b->macs);
}

void
qs_findings_sort(GPtrArray *findings)
{
  g_ptr_array_sort(findings, compare_findings);
}

static void
free_group(gpointer data)
{
  QsLikeFindings *group = data;
  g_ptr_array_unref(group->findings);
  g_array_unref(group->nodes);
  g_free(group);
}

GPtrArray *
qs_findings_group(const GPtrArray *findings)
{
  GPtrArray *groups = g_ptr_array_new_with_free_func(free_group);
  g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

  for (guint i = 0; i < findings->len; i++) {
    QsFinding *finding = g_ptr_array_index(findings, i);
    g_autofree char *key = g_strconcat(qs_severity_name(finding->severity), finding->title, NULL);
    QsLikeFindings *group = g_hash_table_lookup(by_key, key);
    if (!group) {
      group = g_new(QsLikeFindings, 1);
      *group =
          (QsLikeFindings){finding, g_ptr_array_new(), g_array_new(FALSE, FALSE, sizeof(QsHandle))};
      g_ptr_array_add(groups, group);
      g_hash_table_insert(by_key, g_steal_pointer(&key), group);
    }
    g_ptr_array_add(group->findings, finding);
    g_array_append_vals(group->nodes, finding->nodes->data, finding->nodes->len);
  }
  return groups;
}

guint
qs_findings_count(const GPtrArray *findings, QsSeverity severity)
{
  guint count = 0;

  for (guint i = 0; i < findings->len; i++)
    count += ((const QsFinding *)findings->pdata[i])->severity == severity;
  return count;
}
