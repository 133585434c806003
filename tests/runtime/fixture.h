/* Runs the small graphs of the runtime's tests. */
#pragma once

#include "core/runtime/plan.h"
#include "tests/support/builder.h"

#define NUMBERS(...) ((const double[]){__VA_ARGS__})
#define SET_INTS(node, name, ...)                                                                  \
  qs_node_set_attr(node, qs_attr_new_ints(name, (gint64[]){__VA_ARGS__},                           \
                                          sizeof((gint64[]){__VA_ARGS__}) / sizeof(gint64)))
#define ASSERT_OUTPUT(graph, tolerance, ...)                                                       \
  assert_output(graph, tolerance, NUMBERS(__VA_ARGS__),                                            \
                sizeof NUMBERS(__VA_ARGS__) / sizeof(double))

/* Constants over the whole range of an integer type, or in [-1, 1]. */
QsValue *add_random(QsGraph *graph, const char *name, QsDtype dtype, QsShape shape);
/* The constants @name + "_s" and @name + "_z". */
void add_encoding(QsGraph *graph, const char *name, QsDtype dtype, double scale, int zero_point);

/* Each returns: (transfer full): of QsTensor */
GPtrArray *random_feeds(const QsGraph *graph);
/* Runs a finished graph twice on every kernel set, with one thread and with two, and checks that
 * all agree: exactly, except for floats from different sets. */
GPtrArray *run_everywhere(const QsGraph *graph, const GPtrArray *feeds);
/* Finishes the graph, and runs it on random feeds. */
GPtrArray *finish_and_run(QsGraph *graph, const char *outputs);

void assert_tensors_close(const QsTensor *found, const QsTensor *expected, double tolerance);
/* Each finishes the graph with the output "y". */
void assert_output(QsGraph *graph, double tolerance, const double *expected, gsize count);
/* "y" and "expected" are within @tolerance, and not one number throughout. */
void assert_matches_expected(QsGraph *graph, double tolerance);
/* Planning or running fails, with a message that the glob @pattern matches. */
void assert_fails(QsGraph *graph, QsError code, const char *pattern);
