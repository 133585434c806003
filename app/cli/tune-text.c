#include "app/cli/tune-text.h"

#include "app/cli/table.h"
#include "app/cli/terminal.h"
#include "app/view/format.h"
#include "core/analysis/calibration/split.h"

#include <glib/gi18n-lib.h>

static void
add_score(QsTable *table, const QsMetric *metric, const QsScore *score)
{
  g_autofree char *value = qs_metric_word(metric, metric->as_value, score->value, NULL);

  if (score->n_samples > 0)
    qs_table_add(table, "%s (%u)", value, score->n_samples);
  else
    qs_table_add(table, "-");
}

static void
print_candidates(const QsMetric *metric, const QsTuneResult *result)
{
  g_autoptr(QsTable) table = qs_table_new("rrrrrrll", "", _("ms"), _("Size"), _("Searched"),
                                          _("Held out"), _("Assured"), _("Budget"), _("Layers"));

  for (guint i = 0; i < result->candidates->len; i++) {
    const QsCandidate *candidate = result->candidates->pdata[i];
    g_autofree char *size = g_format_size(candidate->n_bytes);
    g_autofree char *assured = qs_metric_word(metric, metric->as_value, candidate->assured, NULL);
    g_autofree char *layers = qs_format_layers(&candidate->layers, qs_precision_name);
    qs_table_add(table, "%s%u", candidate == result->best ? "→ " : "", candidate->index);
    qs_table_add(table, "%s%.3g", candidate->is_measured ? "" : "≈", candidate->latency_ms);
    qs_table_add(table, "%s", size);
    add_score(table, metric, &candidate->searched);
    add_score(table, metric, &candidate->held_out);
    qs_table_add(table, "%s", assured);
    qs_table_add(table, "%s",
                 candidate->refusal                  ? _("refused")
                 : !candidate->keeps_budget          ? _("missed")
                 : candidate->held_out.n_samples > 0 ? _("kept")
                                                     : _("unchecked"));
    qs_table_add(table, "%s", layers);
  }
  qs_print_heading(_("Candidates"));
  qs_table_print(table);
  qs_print_paragraph("  ", "%s",
                     _("≈: summed from the times of its steps. In brackets: the samples that it "
                       "ran on. Assured: what other samples "
                       "should reach, judged by the held-out ones."));
}

static void
print_conditions(const QsSetup *setup, const QsTuneOptions *options, const QsTuneResult *result)
{
  g_autofree char *budget = qs_metric_word(options->metric, options->metric->as_budget,
                                           options->budget, setup->project.config->reference);
  g_autofree char *count = qs_format_samples(result->n_samples);

  qs_setup_print(setup, NULL);
  qs_print_fact(_("Target"), "%s", result->best->config->target);
  qs_print_engine(&result->best->engine, options->n_threads);
  qs_print_fact(_("Budget"), "%s", budget);
  qs_print_fact(_("Samples"), _("%s from %s, a third of them held out"), count,
                setup->options->data);
  if (result->n_kept < result->n_samples - qs_count_held_out(result->n_samples))
    qs_print_fact("",
                  _("The search ran on the %u that fit in memory, and the verdict on all; "
                    "--memory allows more."),
                  result->n_kept);
  if (result->labelled.n_samples > 0)
    qs_print_fact(_("Labels"), _("the reference gets %.1f%% of %u right"), result->labelled.percent,
                  result->labelled.n_samples);
  if (result->n_pinned > 0)
    qs_print_fact(_("Pins"),
                  g_dngettext(GETTEXT_PACKAGE, "%u node stays as the config says",
                              "%u nodes stay as the config says", result->n_pinned),
                  result->n_pinned);
}

void
qs_tune_print(const QsSetup *setup, const QsTuneOptions *options, const QsTuneResult *result)
{
  const QsCandidate *best = result->best, *as_given = result->candidates->pdata[0];
  g_autofree char *size = g_format_size(best->n_bytes),
                  *old_size = g_format_size(as_given->n_bytes);
  g_autofree char *held_out =
      qs_metric_word(options->metric, options->metric->as_value, best->held_out.value, NULL);
  g_autofree char *engine = qs_engine_info_dup_title(&best->engine);
  g_autofree char *warning = qs_tune_dup_warning(options, result);

  print_conditions(setup, options, result);
  print_candidates(options->metric, result);
  qs_print_heading(_("Result"));
  qs_print_fact(_("Latency"), _("%.3g ms, from %.3g ms: %.2f× as fast in %s"), best->latency_ms,
                as_given->latency_ms,
                best->latency_ms > 0 ? as_given->latency_ms / best->latency_ms : 1, engine);
  qs_print_fact(_("Weights"), _("%s, from %s"), size, old_size);
  if (best->held_out.n_samples > 0)
    qs_print_fact(_("Held out"), "%s", held_out);
  qs_print_fact(_("Wrote"), "%s", setup->options->output);
  if (warning)
    qs_print_fact(_("Note"), "%s", warning);
}
