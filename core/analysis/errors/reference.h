/* Comparing a model's outputs with those of a reference, whose ports may be in another order or of
 * other types. */
#pragma once

#include "core/engines/runner.h"
#include "core/metrics/metric.h"

/* Says that the two do not share the input or output @port. Returns: FALSE */
gboolean qs_fail_on_port(const QsModel *model, const QsModel *reference, const QsValue *port,
                         GError **error);

/* The same sample in the order and types of the reference's inputs. Returns: (transfer full) */
GPtrArray *qs_adapt_feeds(const QsModel *model, const QsModel *reference, const GPtrArray *feeds,
                          GError **error);

/* The reference's outputs @theirs, which it makes real, in the order of the model's.
 * Returns: (transfer full): of QsTensor */
GPtrArray *qs_adapt_outputs(const QsModel *model, const QsModel *reference, GPtrArray *theirs,
                            GError **error);

/* Replaces each of @outputs (of QsTensor) that is quantized in @graph with its real numbers. */
void qs_outputs_make_real(const QsGraph *graph, GPtrArray *outputs);
/* Those of the last run. Returns: (transfer full): of QsTensor */
GPtrArray *qs_runner_dup_real_outputs(const QsRunner *runner, GError **error);

/* Says that qs_can_compare() is false for @output on a sample. Returns: (transfer full): a sentence
 */
char *qs_explain_uncompared(const QsValue *output, const QsSamples *samples, guint index);
/* Fails with that unless each output in @expected (of QsTensor) that counts can be compared. */
gboolean qs_check_expected(const QsCase *judged, const GPtrArray *expected,
                           const QsSamples *samples, guint index, GError **error);

/* What @model should give for its @feeds. Returns: (transfer full): of QsTensor, real numbers */
GPtrArray *qs_reference_compute(QsRunner *reference, const QsModel *model, const GPtrArray *feeds,
                                const QsJob *job, GError **error);
/* The same for the sample that it last ran. */
GPtrArray *qs_reference_dup_outputs(const QsRunner *reference, const QsModel *model,
                                    GError **error);
