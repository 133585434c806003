#include "tests/support/builder.h"

QsGraph *
qs_test_graph_new(gint64 opset)
{
  QsGraph *graph = qs_graph_new();

  graph->name = g_strdup("test");
  graph->ir_version = 10;
  qs_graph_set_opset(graph, QS_DOMAIN_ONNX, opset);
  return graph;
}

static QsValue *
get_value(QsGraph *graph, const char *name)
{
  if (g_str_equal(name, "-"))
    return NULL;

  QsValue *value = qs_graph_find_value(graph, name);
  return value ? value : qs_graph_add_value(graph, name);
}

QsValue *
qs_test_input(QsGraph *graph, const char *name, QsDtype dtype, QsShape shape)
{
  QsValue *value = get_value(graph, name);

  value->type = value->declared = (QsType){dtype, shape};
  qs_graph_add_input(graph, value);
  return value;
}

QsTensor *
qs_test_tensor(QsDtype dtype, QsShape shape, const double *numbers)
{
  QsTensor *tensor = qs_tensor_new_from_data(dtype, &shape, NULL);

  for (gsize i = 0; numbers && i < tensor->count; i++)
    qs_tensor_set(tensor, i, numbers[i]);
  return tensor;
}

QsTensor *
qs_test_random_tensor(QsDtype dtype, QsShape shape, double low, double high)
{
  QsTensor *tensor = qs_test_tensor(dtype, shape, NULL);

  for (gsize i = 0; i < tensor->count; i++)
    qs_tensor_set(tensor, i, low + (high - low) * g_test_rand_double());
  return tensor;
}

QsValue *
qs_test_constant(QsGraph *graph, const char *name, QsDtype dtype, QsShape shape,
                 const double *numbers)
{
  QsValue *value = get_value(graph, name);

  qs_value_set_initializer(value, qs_test_tensor(dtype, shape, numbers));
  return value;
}

QsValue *
qs_test_scalar(QsGraph *graph, const char *name, QsDtype dtype, double number)
{
  return qs_test_constant(graph, name, dtype, QS_SHAPE_SCALAR, &number);
}

QsNode *
qs_test_node(QsGraph *graph, const char *op, const char *inputs, const char *outputs)
{
  const char *dot = strrchr(op, '.');
  g_autofree char *domain = g_strndup(op, dot ? (gsize)(dot - op) : 0);
  g_auto(GStrv) input_names = g_strsplit(inputs, " ", -1);
  g_auto(GStrv) output_names = g_strsplit(outputs, " ", -1);
  QsNode *node = qs_graph_add_node(graph, domain, dot ? dot + 1 : op, "");

  if (qs_graph_opset(graph, domain) == 0)
    qs_graph_set_opset(graph, domain, 1);
  for (guint i = 0; input_names[i]; i++)
    qs_node_set_input(node, i, get_value(graph, input_names[i]));
  for (guint i = 0; output_names[i]; i++)
    qs_node_set_output(node, i, get_value(graph, output_names[i]));
  return node;
}

static QsNode *
add_conversion(QsGraph *graph, const char *op, const char *input, const char *output, QsDtype dtype,
               double scale, int zero_point)
{
  QsNode *node = qs_test_node(graph, op, input, output);

  qs_node_set_input(
      node, 1,
      qs_graph_add_constant(graph, output, "_scale", qs_tensor_new_scalar(QS_DTYPE_F32, scale)));
  qs_node_set_input(
      node, 2,
      qs_graph_add_constant(graph, output, "_zero_point", qs_tensor_new_scalar(dtype, zero_point)));
  return node;
}

QsNode *
qs_test_q(QsGraph *graph, const char *input, const char *output, QsDtype dtype, double scale,
          int zero_point)
{
  return add_conversion(graph, "QuantizeLinear", input, output, dtype, scale, zero_point);
}

QsNode *
qs_test_dq(QsGraph *graph, const char *input, const char *output, QsDtype dtype, double scale,
           int zero_point)
{
  return add_conversion(graph, "DequantizeLinear", input, output, dtype, scale, zero_point);
}

void
qs_test_qdq(QsGraph *graph, const char *input, const char *output, QsDtype dtype, double scale,
            int zero_point)
{
  g_autofree char *between = g_strconcat(input, "_q", NULL);

  qs_test_q(graph, input, between, dtype, scale, zero_point);
  qs_test_dq(graph, between, output, dtype, scale, zero_point);
}

void
qs_test_finish(QsGraph *graph, const char *outputs)
{
  g_auto(GStrv) names = g_strsplit(outputs, " ", -1);

  for (guint i = 0; names[i]; i++)
    qs_graph_add_output(graph, get_value(graph, names[i]));
  qs_graph_finish(graph);
}

guint
qs_test_count_ops(const QsGraph *graph, const char *op)
{
  guint count = 0;

  QS_FOR_EACH_NODE (node, graph)
    count += g_str_equal(node->op, op);
  return count;
}

char *
qs_test_example_path(const char *name)
{
  return g_test_build_filename(G_TEST_DIST, "data", "example", name, NULL);
}

char *
qs_test_wild_dir(void)
{
  const char *chosen = g_getenv("QS_WILD_DIR");
  g_autofree char *path =
      g_canonicalize_filename(chosen ? chosen : "../shared/wild", g_test_get_dir(G_TEST_DIST));

  if (g_file_test(path, G_FILE_TEST_IS_DIR))
    return g_steal_pointer(&path);
  if (g_strcmp0(g_getenv("CI"), "true") == 0)
    g_test_fail_printf("%s is missing", path);
  else
    g_test_skip_printf("%s is missing; set QS_WILD_DIR", path);
  return NULL;
}
