/* Comparing a model's outputs with those of a reference, whose ports may be in another order or of
 * other types. */
#pragma once

#include "core/analysis/common/runner.h"
#include "core/runtime/view.h"

/* Says that the two do not share the input or output @port. Returns: FALSE */
gboolean qs_fail_on_port(const QsModel *model, const QsModel *reference, const QsValue *port,
                         GError **error);

/* The same sample in the order and types of the reference's inputs. Returns: (transfer full) */
GPtrArray *qs_adapt_feeds(const QsModel *model, const QsModel *reference, const GPtrArray *feeds,
                          GError **error);

/* What turns an output's elements into real numbers. */
QsEncoding qs_output_meaning(const QsValue *output);
/* Replaces each of @outputs (of QsTensor) that is quantized in @graph with its real numbers. */
void qs_outputs_make_real(const QsGraph *graph, GPtrArray *outputs);

/* Adds to @sums. Both have the same number of elements. */
void qs_add_output_error(const QsTensor *actual, QsEncoding actual_meaning,
                         const QsTensor *expected, QsEncoding expected_meaning, QsErrorSums *sums);

/* What @model should give for its @feeds. Returns: (transfer full): of QsTensor, real numbers */
GPtrArray *qs_reference_compute(QsRunner *reference, const QsModel *model, const GPtrArray *feeds,
                                const QsJob *job, GError **error);
