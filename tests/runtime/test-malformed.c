/* Every operator on random inputs, attributes and output types, most of which make no sense. The
 * runtime must refuse or run each; under AddressSanitizer this shows that binders check enough. */
#include "core/graph/ops.h"
#include "core/runtime/ops/families.h"
#include "tests/runtime/fixture.h"

static guint
pick(guint count)
{
  return (guint)g_test_rand_int_range(0, (gint32)count);
}

#define PICK(array) ((array)[pick(G_N_ELEMENTS(array))])

static QsShape
random_shape(void)
{
  static const gint64 dims[] = {0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 4, 4};
  QsShape shape = {.rank = (int)pick(5)};

  for (int i = 0; i < shape.rank; i++)
    shape.dims[i] = PICK(dims);
  return shape;
}

static QsShape
related_shape(const QsShape *shape)
{
  QsShape related = *shape;

  switch (pick(8)) {
  case 0:
    return random_shape();
  case 1:
    return QS_SHAPE(1 + (gint64)pick(4));
  case 2:
    if (related.rank > 0)
      related.dims[pick((guint)related.rank)] = pick(4);
    return related;
  case 3:
  case 4:
    return QS_SHAPE_SCALAR;
  default:
    return related;
  }
}

/* @kind: a letter of the operator's signature */
static QsDtype
likely_type(char kind, QsDtype first)
{
  static const QsDtype all[] = {QS_DTYPE_F32, QS_DTYPE_F16,  QS_DTYPE_U8,
                                QS_DTYPE_S8,  QS_DTYPE_S16,  QS_DTYPE_S32,
                                QS_DTYPE_S64, QS_DTYPE_BOOL, QS_DTYPE_F64};

  if (pick(16) == 0)
    return PICK(all);
  if (kind == 'f' || kind == 'b')
    return kind == 'f' ? QS_DTYPE_F32 : QS_DTYPE_BOOL;
  if (kind == 'q' || kind == 'i')
    return kind == 'q' ? QS_DTYPE_U8 : QS_DTYPE_S64;
  if (kind == '-')
    return pick(2) ? QS_DTYPE_F32 : QS_DTYPE_S64;
  return first ? first : PICK(all);
}

static void
add_input(QsNode *node, guint slot, QsDtype dtype, QsShape shape)
{
  QsGraph *graph = node->graph;
  QsValue *value =
      qs_graph_add_constant(graph, "x", "", qs_test_random_tensor(dtype, shape, -1, 3));

  /* A pool makes it variable, and channels-last. */
  if (shape.rank == 4 && pick(2) && (dtype == QS_DTYPE_F32 || dtype == QS_DTYPE_U8)) {
    g_autofree char *name = g_strconcat(value->name, "_pooled", NULL);
    QsNode *pool = qs_test_node(graph, "MaxPool", value->name, name);
    SET_INTS(pool, "kernel_shape", 1, 1);
    value = qs_node_output(pool, 0);
  }
  qs_node_set_input(node, slot, value);
}

static void
add_attributes(QsNode *node)
{
  static const char *const numbers[] = {
      "axis",      "group", "transA",     "transB",           "transBatchA", "keepdims",
      "ceil_mode", "upper", "block_size", "blocksize",        "to",          "start",
      "K",         "N",     "opset",      "count_include_pad"};
  static const char *const lists[] = {"kernel_shape", "strides", "dilations",
                                      "pads",         "axes",    "perm"};
  static const char *const modes[] = {"linear", "reflect", "wrap", "CRD"};

  for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
    if (pick(4) == 0)
      qs_node_set_attr(node, qs_attr_new_int(numbers[i], (gint64)pick(6) - 1));
  for (guint i = 0; i < G_N_ELEMENTS(lists); i++) {
    gint64 list[] = {1 + pick(2), 1 + pick(3), pick(3), pick(4)};
    if (pick(i ? 5 : 2) == 0)
      qs_node_set_attr(node, qs_attr_new_ints(lists[i], list, 1u << pick(3)));
  }
  if (pick(3) == 0)
    qs_node_set_attr(node, qs_attr_new_string("mode", PICK(modes), -1));
  /* Those would be refused before the binder sees them. */
  while (qs_node_find_unknown_attr(node))
    qs_node_remove_attr(node, qs_node_find_unknown_attr(node)->name);
}

static const char *
find_domain(const char *op)
{
  return qs_op_lookup(QS_DOMAIN_ONNX, op)        ? QS_DOMAIN_ONNX
         : qs_op_lookup(QS_DOMAIN_MICROSOFT, op) ? QS_DOMAIN_MICROSOFT
                                                 : QS_DOMAIN_BUILTIN;
}

static QsGraph *
random_graph(const QsOperator *row)
{
  QsGraph *graph = qs_test_graph_new(pick(4) ? 21 : 9);
  QsNode *node = qs_graph_add_node(graph, find_domain(row->name), row->name, "");
  g_auto(GStrv) slots = g_strsplit(row->signature, " ", -1);
  QsShape shape = random_shape();
  QsDtype first = QS_DTYPE_UNKNOWN;
  gboolean is_quantized = g_str_has_prefix(row->name, "Q");
  guint index = 0;

  for (char **slot = slots; **slot != '>'; slot++)
    for (guint n = strchr(*slot, '*') ? 1 + pick(4) : 1; n > 0; n--, index++) {
      gboolean is_scale = is_quantized && strchr("f-", **slot) && index > 0 && pick(16);
      QsDtype dtype = is_scale ? QS_DTYPE_F32 : likely_type(**slot, first);
      first = first ? first : dtype;
      if (!strchr(*slot, '?') || pick(3) == 0)
        add_input(node, index, dtype,
                  is_scale ? QS_SHAPE_SCALAR
                  : index  ? related_shape(&shape)
                           : shape);
    }
  add_attributes(node);
  for (guint i = 0, n = pick(4) ? 1 : 1 + pick(4); i < n; i++)
    qs_node_set_output(node, i, qs_graph_add_unique_value(graph, "y", ""));
  qs_test_finish(graph, "y");

  /* Where inference has no answer a file's word is taken, and that can be anything. */
  for (guint i = 0; i < node->outputs->len; i++) {
    QsType *type = &qs_node_output(node, i)->type;
    if (!qs_shape_is_static(&type->shape) || pick(4) == 0)
      type->shape = related_shape(&shape);
    if (!type->dtype || pick(16) == 0)
      type->dtype = likely_type('a', QS_DTYPE_UNKNOWN);
  }
  return graph;
}

static void
test_family(gconstpointer data)
{
  /* These nodes get no subgraph, so none can run. */
  gboolean can_run = data != qs_control_operators;
  guint n_run = 0, n_refused = 0;

  /* A family of one demanding operator may need more tries before one runs. */
  for (const QsOperator *row = data; row->name; row++)
    for (guint i = 0; i < (g_test_slow() || (can_run && n_run == 0 && !row[1].name) ? 10000 : 200);
         i++) {
      g_autoptr(GError) error = NULL;
      g_autoptr(QsGraph) graph = random_graph(row);
      g_autoptr(GPtrArray) feeds = random_feeds(graph);
      g_autoptr(QsPlan) plan = qs_plan_new(graph, 1, NULL, &error);
      gboolean has_run = plan && qs_plan_run(plan, feeds, NULL, NULL, &error);
      g_assert_true(has_run == (error == NULL));
      ++*(has_run ? &n_run : &n_refused);
    }
  g_test_message("%u ran, %u were refused", n_run, n_refused);
  g_assert_true((n_run > 0) == can_run && n_refused > 0);
}

int
main(int argc, char **argv)
{
  g_test_init(&argc, &argv, NULL);
  for (guint i = 0; qs_operator_families[i]; i++) {
    g_autofree char *path =
        g_strdup_printf("/malformed/family-%u-of-%s", i, qs_operator_families[i]->name);
    g_test_add_data_func(path, qs_operator_families[i], test_family);
  }
  return g_test_run();
}
