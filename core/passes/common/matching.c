#include "core/passes/common/matching.h"

#include "core/passes/query.h"

#include <math.h>

/* Enough of two layers' weights to tell whether they are the same. */
#define COMPARED_WEIGHTS 1024

typedef struct {
  const QsGraph *reference;
  GHashTable *nodes_by_name; /* of the reference */
  GHashTable *claimed;       /* its nodes that have a match */
  QsHandle *matches;
} Matcher;

int
qs_match_port(const GPtrArray *ports, guint index, const GPtrArray *others)
{
  const QsValue *port = g_ptr_array_index(ports, index);

  /* From its own place, where it nearly always is. */
  for (guint i = 0; i < others->len; i++) {
    guint place = (index + i) % others->len;
    if (g_str_equal(((QsValue *)g_ptr_array_index(others, place))->name, port->name))
      return (int)place;
  }
  return ports->len == others->len ? (int)index : -1;
}

/* The node whose result @value is, before what a quantizer may fold into it. */
static const QsNode *
find_maker(const QsValue *value, const QsNode *like)
{
  const QsNode *maker = value->producer;

  for (guint i = 0; i < 2 && maker && qs_node_is_clamp_or_norm(maker) && maker->op != like->op; i++)
    maker = qs_node_input(maker, 0) ? qs_node_input(maker, 0)->producer : NULL;
  return maker;
}

static gboolean
reads_the_same(const Matcher *matcher, const QsNode *node, const QsNode *other)
{
  for (guint i = 0; i < node->inputs->len; i++) {
    const QsValue *input = qs_node_input(node, i);
    QsHandle match = input ? matcher->matches[input->handle] : QS_NO_HANDLE;
    if (match != QS_NO_HANDLE && !qs_value_is_weight(qs_node_input(node, i)) &&
        !qs_node_has_input(other, qs_graph_value(matcher->reference, match)))
      return FALSE;
  }
  return TRUE;
}

/* "123", "input.4", "onnx::Conv_123": exporters hand these out anew each time. */
static gboolean
is_numbered(const char *name)
{
  return *name && g_ascii_isdigit(name[strlen(name) - 1]) && !strchr(name, '/');
}

static gboolean
could_be_same(const Matcher *matcher, const QsValue *value, const QsValue *other)
{
  if (!other || !qs_shape_compatible(&value->type.shape, &other->type.shape))
    return FALSE;
  if (!is_numbered(value->name))
    return TRUE;

  const QsNode *maker = find_maker(other, value->producer);
  return maker && maker->op == value->producer->op &&
         reads_the_same(matcher, value->producer, maker);
}

/* Quantizers leave a tensor's name on it, or move it to its DQ, as they must for an output. */
static const QsValue *
match_by_name(const Matcher *matcher, const QsValue *value)
{
  static const char *const suffixes[] = {"_quantized", "_QuantizeLinear_Output"};
  const QsValue *named = qs_graph_find_value(matcher->reference, value->name);
  const QsNode *q = qs_any_q(value);
  const QsValue *integers = q ? qs_node_output(q, 0) : NULL;

  /* In operator form, only the integers are left. */
  for (guint i = 0; !named && i < G_N_ELEMENTS(suffixes); i++) {
    if (!g_str_has_suffix(value->name, suffixes[i]))
      continue;
    g_autofree char *stem = g_strndup(value->name, strlen(value->name) - strlen(suffixes[i]));
    named = qs_graph_find_value(matcher->reference, stem);
  }
  for (guint i = 0; integers && !could_be_same(matcher, value, named) && i < integers->uses->len;
       i++) {
    const QsNode *dq = qs_value_use(integers, i).node;
    if (qs_node_is_dq(dq))
      named = qs_graph_find_value(matcher->reference, qs_node_output(dq, 0)->name);
  }
  return could_be_same(matcher, value, named) ? named : NULL;
}

static double
compare_weights(const QsNode *a, const QsNode *b)
{
  g_autoptr(QsTensor) ours =
      qs_node_input(a, 1) ? qs_value_dup_real_weight(qs_node_input(a, 1)) : NULL;
  g_autoptr(QsTensor) theirs =
      qs_node_input(b, 1) ? qs_value_dup_real_weight(qs_node_input(b, 1)) : NULL;
  double product = 0, our_norm = 0, their_norm = 0;

  for (gsize i = 0;
       ours && theirs && ours->count == theirs->count && i < MIN(ours->count, COMPARED_WEIGHTS);
       i++) {
    product += qs_tensor_get(ours, i) * qs_tensor_get(theirs, i);
    our_norm += pow(qs_tensor_get(ours, i), 2);
    their_norm += pow(qs_tensor_get(theirs, i), 2);
  }
  return product > 0 ? product / sqrt(our_norm * their_norm) : 0;
}

/* The same operator on the same inputs; among several, the one with the most similar weights. */
static const QsNode *
match_by_place(const Matcher *matcher, const QsNode *node)
{
  const QsValue *anchor = NULL;
  const QsNode *best = NULL;

  for (guint i = 0; !anchor && i < node->inputs->len; i++)
    if (qs_node_input(node, i) && !qs_value_is_weight(qs_node_input(node, i)))
      anchor = qs_graph_value(matcher->reference, matcher->matches[qs_node_input(node, i)->handle]);

  for (guint i = 0; anchor && i < anchor->uses->len; i++) {
    const QsNode *other = qs_value_use(anchor, i).node;
    if (other->op == node->op && !g_hash_table_contains(matcher->claimed, other) &&
        qs_node_output(other, 0) && qs_node_output(node, 0) &&
        qs_shape_compatible(&qs_node_output(other, 0)->type.shape,
                            &qs_node_output(node, 0)->type.shape) &&
        reads_the_same(matcher, node, other) &&
        (!best || compare_weights(node, other) > compare_weights(node, best)))
      best = other;
  }
  return best;
}

static gboolean
is_followed_by_norm(const QsValue *value)
{
  const QsNode *next = qs_value_only_consumer(value);

  for (guint i = 0; i < 2 && qs_node_is_qdq(next); i++)
    next = qs_value_only_consumer(qs_node_output(next, 0));
  return qs_node_is(next, "BatchNormalization");
}

static void
match_output(const Matcher *matcher, const QsNode *node, guint slot)
{
  const QsValue *value = qs_node_output(node, slot);
  const QsValue *match = match_by_name(matcher, value);

  if (!match) {
    const QsNode *other = g_hash_table_lookup(matcher->nodes_by_name, node->name);
    if (!other || other->op != node->op)
      other = match_by_place(matcher, node);
    match = other ? qs_node_output(other, slot) : NULL;
  }
  if (!match || !qs_shape_compatible(&value->type.shape, &match->type.shape))
    return;

  if (slot + 1 == node->outputs->len)
    g_hash_table_add(matcher->claimed, (gpointer)find_maker(match, node));
  /* A BatchNormalization that only the reference has is inside our weights. */
  const QsNode *norm = qs_only_consumer_if(match, "BatchNormalization");
  if (norm && qs_node_output(norm, 0) && !is_followed_by_norm(value))
    match = qs_node_output(norm, 0);
  matcher->matches[value->handle] = match->handle;
}

/* A Q whose range lies within a clamp's bounds does that clamp's work. */
static const QsValue *
pass_implied_clamp(const QsNode *q, const QsValue *match)
{
  const QsNode *clamp = qs_value_only_consumer(match);
  float low, high, q_low, q_high;

  if (!qs_node_get_clamp(clamp, &low, &high) || !qs_node_output(clamp, 0))
    return match;
  qs_get_real_range(q, &q_low, &q_high);

  double half_step = qs_scalar_of(qs_node_input(q, 1)) / 2;
  return q_low >= low - half_step && q_high <= high + half_step ? qs_node_output(clamp, 0) : match;
}

static void
match_conversion(const Matcher *matcher, const QsNode *node)
{
  const QsValue *output = qs_node_output(node, 0);
  const QsValue *named = qs_graph_find_value(matcher->reference, output->name);
  const QsValue *match =
      qs_graph_value(matcher->reference, matcher->matches[qs_node_input(node, 0)->handle]);

  /* A reference may be quantized too. */
  if (named && named->producer && named->producer->op == node->op &&
      could_be_same(matcher, output, named))
    match = named;
  else if (match && qs_node_is_q(node))
    match = pass_implied_clamp(node, match);
  if (match)
    matcher->matches[output->handle] = match->handle;
}

static void
match_feeds(const Matcher *matcher, const QsGraph *source)
{
  g_autoptr(GPtrArray) ours = qs_graph_list_feeds(source);
  g_autoptr(GPtrArray) theirs = qs_graph_list_feeds(matcher->reference);

  for (guint i = 0; i < ours->len; i++) {
    int index = qs_match_port(ours, i, theirs);
    if (index >= 0)
      matcher->matches[((QsValue *)g_ptr_array_index(ours, i))->handle] =
          ((QsValue *)g_ptr_array_index(theirs, index))->handle;
  }
}

QsHandle *
qs_match_tensors(const QsGraph *source, const QsGraph *reference)
{
  g_autoptr(GHashTable) nodes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
  g_autoptr(GHashTable) claimed = g_hash_table_new(NULL, NULL);
  Matcher matcher = {reference, nodes_by_name, claimed, g_new(QsHandle, source->values->len + 1)};

  for (QsHandle i = 0; i < source->values->len; i++)
    matcher.matches[i] = source == reference ? i : QS_NO_HANDLE;
  if (source == reference)
    return matcher.matches;

  /* A name that repeats identifies nothing. */
  QS_FOR_EACH_NODE (node, reference)
    if (*node->name)
      g_hash_table_insert(nodes_by_name, node->name,
                          g_hash_table_contains(nodes_by_name, node->name) ? NULL : node);

  match_feeds(&matcher, source);
  QS_FOR_EACH_NODE (node, source) {
    if (qs_node_is_qdq(node) || qs_node_passes_integers(node)) {
      match_conversion(&matcher, node);
      continue;
    }
    for (guint slot = 0; slot < node->outputs->len; slot++)
      if (qs_node_output(node, slot))
        match_output(&matcher, node, slot);
  }
  return matcher.matches;
}
