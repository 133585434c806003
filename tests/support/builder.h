/* Builds small graphs for tests. Values are named; a name that is new makes a value.
 *
 *   g_autoptr(QsGraph) graph = qs_test_graph_new(17);
 *   qs_test_input(graph, "x", QS_DTYPE_F32, QS_SHAPE(1, 3));
 *   qs_test_constant(graph, "c", QS_DTYPE_F32, QS_SHAPE(3), (double[]){1, 2, 3});
 *   qs_test_node(graph, "Add", "x c", "y");
 *   qs_test_finish(graph, "y");
 */
#pragma once

#include "core/graph/graph.h"

QsGraph *qs_test_graph_new(gint64 opset);
QsValue *qs_test_input(QsGraph *graph, const char *name, QsDtype dtype, QsShape shape);
QsValue *qs_test_constant(QsGraph *graph, const char *name, QsDtype dtype, QsShape shape,
                          const double *numbers);
QsValue *qs_test_scalar(QsGraph *graph, const char *name, QsDtype dtype, double number);

/* @op may start with a domain: "com.microsoft.QLinearAdd". @inputs and @outputs are names
 * separated by spaces, with "-" for an omitted one. */
QsNode *qs_test_node(QsGraph *graph, const char *op, const char *inputs, const char *outputs);

/* A Q or DQ with constants of its own for one scale and zero point. */
QsNode *qs_test_q(QsGraph *graph, const char *input, const char *output, QsDtype dtype,
                  double scale, int zero_point);
QsNode *qs_test_dq(QsGraph *graph, const char *input, const char *output, QsDtype dtype,
                   double scale, int zero_point);
/* Both; the integer value between them is named @input + "_q". */
void qs_test_qdq(QsGraph *graph, const char *input, const char *output, QsDtype dtype, double scale,
                 int zero_point);

/* Marks the graph's outputs, and calls qs_graph_finish(). */
void qs_test_finish(QsGraph *graph, const char *outputs);

/* Each returns: (transfer full) */
QsTensor *qs_test_tensor(QsDtype dtype, QsShape shape, const double *numbers);
/* Uniform in [low, high], from GLib's seeded test generator. */
QsTensor *qs_test_random_tensor(QsDtype dtype, QsShape shape, double low, double high);

guint qs_test_count_ops(const QsGraph *graph, const char *op);

/* A file of the example, such as "fashion.fp32.onnx". Returns: (transfer full) */
char *qs_test_example_path(const char *name);
/* The folder of public models. When it is missing: skips the test and returns NULL, or fails
 * under CI=true. Returns: (nullable) (transfer full) */
char *qs_test_wild_dir(void);
