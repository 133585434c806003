#include "core/samples/token-inputs.h"

#include "core/samples/samples-private.h"

#include <glib/gi18n-lib.h>

/* The first that is in a name decides. */
static const struct {
  const char *word;
  QsInputRole role;
} words[] = {
    {"use_cache", QS_INPUT_USES_CACHE},
    {"logits_to_keep", QS_INPUT_LOGITS_TO_KEEP},
    {"encoder_hidden", QS_INPUT_ENCODER_STATES},
    {"encoder_output", QS_INPUT_ENCODER_STATES},
    {"encoder_attention_mask", QS_INPUT_ENCODER_MASK},
    {"mask", QS_INPUT_MASK},
    {"type", QS_INPUT_TYPES},
    {"segment", QS_INPUT_TYPES},
    {"position", QS_INPUT_POSITIONS},
    {"past", QS_INPUT_UNKNOWN},
    {"length", QS_INPUT_LENGTH},
    {"ids", QS_INPUT_IDS},
    {"token", QS_INPUT_IDS},
};

const char *
qs_cache_name_tail(const char *name, const char *prefix)
{
  if (!g_str_has_prefix(name, prefix) || !strpbrk(name, "0123456789"))
    return NULL;
  name += strlen(prefix);
  if (g_str_has_prefix(name, "_key_values"))
    name += strlen("_key_values");
  return *name == '.' || *name == '_' ? name + 1 : NULL;
}

static int
find_length_axis(const QsShape *shape)
{
  for (int axis = shape->rank - 1; axis > 0; axis--) {
    const char *symbol = qs_dim_symbol(shape->dims[axis]);
    if (symbol && (strstr(symbol, "seq") || strstr(symbol, "len")))
      return axis;
  }
  return shape->rank > 2 && shape->dims[shape->rank - 2] < 0 ? shape->rank - 2 : -1;
}

static void
link_cache(QsTokenInput *input, const char *tail, const QsGraph *graph)
{
  QsShape *shape = &input->type.shape;

  input->role = QS_INPUT_CACHE;
  input->length_axis = find_length_axis(shape);
  input->is_of_encoder = strstr(tail, "encoder") || strstr(tail, "cross");
  for (guint i = 0; i < graph->outputs->len; i++) {
    const QsValue *output = graph->outputs->pdata[i];
    if (g_strcmp0(tail, qs_cache_name_tail(output->name, "present")) != 0)
      continue;
    input->output = (int)i;
    for (int axis = 1; axis < shape->rank && shape->rank == output->type.shape.rank; axis++)
      if (shape->dims[axis] < 0 && axis != input->length_axis && output->type.shape.dims[axis] > 0)
        shape->dims[axis] = output->type.shape.dims[axis];
  }
}

static gboolean
can_hold_ids(const QsType *type)
{
  return qs_dtype_is_integer(type->dtype) && qs_dtype_bits(type->dtype) >= 32;
}

static QsInputRole
find_role(const QsValue *value)
{
  g_autofree char *name = g_ascii_strdown(value->name, -1);

  for (gsize i = 0; i < G_N_ELEMENTS(words); i++)
    if (strstr(name, words[i].word))
      return words[i].role != QS_INPUT_IDS || can_hold_ids(&value->type) ? words[i].role
                                                                         : QS_INPUT_UNKNOWN;
  return QS_INPUT_UNKNOWN;
}

static void
clear_input(gpointer input)
{
  g_free(((QsTokenInput *)input)->name);
}

GArray *
qs_token_inputs_new(const QsGraph *graph)
{
  g_autoptr(GPtrArray) values = qs_graph_list_feeds(graph);
  GArray *inputs = g_array_new(FALSE, FALSE, sizeof(QsTokenInput));

  g_array_set_clear_func(inputs, clear_input);
  for (guint i = 0; i < values->len; i++) {
    const QsValue *value = values->pdata[i];
    const char *tail = qs_cache_name_tail(value->name, "past");
    QsTokenInput input = {g_strdup(value->name), value->type, find_role(value), -1, -1};

    if (tail)
      link_cache(&input, tail, graph);
    if (input.role == QS_INPUT_IDS && qs_token_inputs_find(inputs, QS_INPUT_IDS) >= 0)
      input.role = QS_INPUT_UNKNOWN;
    g_array_append_val(inputs, input);
  }

  /* The ids may have any name, if nothing else is left for them. */
  int rest = qs_token_inputs_find(inputs, QS_INPUT_UNKNOWN);
  if (rest >= 0 && qs_token_inputs_find(inputs, QS_INPUT_IDS) < 0 &&
      can_hold_ids(&g_array_index(inputs, QsTokenInput, rest).type))
    g_array_index(inputs, QsTokenInput, rest).role = QS_INPUT_IDS;
  return inputs;
}

int
qs_token_inputs_find(const GArray *inputs, QsInputRole role)
{
  for (guint i = 0; i < inputs->len; i++)
    if (g_array_index(inputs, QsTokenInput, i).role == role)
      return (int)i;
  return -1;
}

static gboolean
has_one_for_each_token(QsInputRole role)
{
  return role == QS_INPUT_IDS || role == QS_INPUT_MASK || role == QS_INPUT_TYPES ||
         role == QS_INPUT_POSITIONS;
}

guint
qs_token_inputs_fixed_length(const GArray *inputs)
{
  for (guint i = 0; i < inputs->len; i++) {
    const QsTokenInput *input = &g_array_index(inputs, QsTokenInput, i);
    const QsShape *shape = &input->type.shape;
    if (has_one_for_each_token(input->role) && shape->rank > 0 && shape->dims[shape->rank - 1] > 0)
      return (guint)MIN(shape->dims[shape->rank - 1], G_MAXINT32);
  }
  return 0;
}

/* The shape of one sample, with @length on @axis. Returns: FALSE if the input has no such shape */
static gboolean
make_shape(const QsTokenInput *input, int axis, gint64 length, QsShape *shape)
{
  guint n_free = 0;

  *shape = input->type.shape;
  for (int i = 0; i < shape->rank; i++) {
    if (i != axis && input->role != QS_INPUT_CACHE && shape->dims[i] > 1)
      return FALSE;
    n_free += i != axis && shape->dims[i] < 0;
    shape->dims[i] = shape->dims[i] >= 0 ? shape->dims[i] : i == axis ? length : 1;
  }
  return shape->rank >= 0 && n_free <= 1;
}

/* Returns: (nullable): translated */
static const char *
find_obstacle(const QsTokenInput *input, gboolean has_encoder)
{
  gboolean is_of_encoder = input->role == QS_INPUT_ENCODER_STATES ||
                           input->role == QS_INPUT_ENCODER_MASK || input->is_of_encoder;
  gboolean is_row = has_one_for_each_token(input->role);
  int rank = input->type.shape.rank;
  QsShape shape;

  if (is_of_encoder && !has_encoder)
    return _("It needs an earlier step of another file; use the merged decoder.");
  if (input->role == QS_INPUT_ENCODER_STATES)
    return NULL;
  if (input->role == QS_INPUT_UNKNOWN || !qs_dtype_is_plain_number(input->type.dtype))
    return _("Give an .npz with an array for each input.");
  if (input->role == QS_INPUT_CACHE)
    return make_shape(input, input->length_axis, 0, &shape) && (input->output >= 0 || is_of_encoder)
               ? NULL
               : _("A cache needs an output that renews it, and only its batch and length may be "
                   "free.");
  if (rank < 0 || ((rank > 0 || !is_row) &&
                   make_shape(input, is_row || is_of_encoder ? rank - 1 : -1, 1, &shape)))
    return NULL;
  return _("A sample is one row of tokens.");
}

gboolean
qs_token_inputs_check(const GArray *inputs, gboolean has_encoder, GError **error)
{
  for (guint i = 0; i < inputs->len; i++) {
    const QsTokenInput *input = &g_array_index(inputs, QsTokenInput, i);
    const char *obstacle = find_obstacle(input, has_encoder);
    if (!obstacle)
      continue;
    g_autofree char *type = qs_type_to_string(&input->type);
    return QS_FAIL(error, QS_ERROR_DATA, _("The input “%s” (%s) cannot be made from text. %s"),
                   input->name, type, obstacle);
  }
  if (qs_token_inputs_find(inputs, QS_INPUT_IDS) < 0)
    return QS_FAIL(error, QS_ERROR_DATA, _("The model has no input for the ids of tokens."));
  if (qs_token_inputs_find(inputs, QS_INPUT_CACHE) >= 0 && qs_token_inputs_fixed_length(inputs) > 0)
    return QS_FAIL(error, QS_ERROR_DATA,
                   _("The decoder takes a fixed number of tokens, so it cannot read a prompt and "
                     "then go on. Use the merged decoder, or give an .npz."));
  return TRUE;
}

/* @fixed_length: 0 for none */
static QsTensor *
make_row(const QsTokenInput *input, const QsTokenStep *step, guint fixed_length, GError **error)
{
  guint n_before = input->role == QS_INPUT_MASK ? step->n_past : 0;
  gint64 length = fixed_length ? fixed_length : n_before + step->count;
  QsShape shape = QS_SHAPE(1, length);

  if (input->type.shape.rank > 0)
    make_shape(input, input->type.shape.rank - 1, length, &shape);

  QsTensor *tensor = qs_tensor_new(input->type.dtype, &shape, error);
  gint64 first = step->habits && step->habits->pads_left ? length - step->count : n_before;
  for (gsize i = 0; tensor && i < tensor->count; i++) {
    gint64 place = (gint64)i - first;
    gboolean is_real = place >= 0 && place < step->count;
    QsToken token = is_real        ? step->tokens[place]
                    : step->habits ? step->habits->padding
                                   : (QsToken){0};

    qs_tensor_set(tensor, i,
                  input->role == QS_INPUT_IDS     ? token.id
                  : input->role == QS_INPUT_TYPES ? token.type
                  : input->role == QS_INPUT_MASK  ? is_real || i < n_before
                                                  : step->n_past + (guint)MAX(place, 0));
  }
  return tensor;
}

/* @length: of the last axis, if that is free */
static QsTensor *
make_filled(const QsTokenInput *input, gint64 length, double value, GError **error)
{
  QsShape shape = QS_SHAPE(1);

  if (input->type.shape.rank >= 0)
    make_shape(input, input->type.shape.rank - 1, length, &shape);

  QsTensor *tensor = qs_tensor_new(input->type.dtype, &shape, error);
  for (gsize i = 0; tensor && i < tensor->count; i++)
    qs_tensor_set(tensor, i, value);
  return tensor;
}

static QsTensor *
make_feed(const GArray *inputs, const QsTokenInput *input, const QsTokenStep *step, GError **error)
{
  QsShape shape;

  if (has_one_for_each_token(input->role))
    return make_row(input, step, qs_token_inputs_fixed_length(inputs), error);
  if (input->role == QS_INPUT_CACHE) {
    make_shape(input, input->length_axis, 0, &shape);
    return qs_tensor_new(input->type.dtype, &shape, error);
  }
  if (input->role == QS_INPUT_ENCODER_MASK) {
    g_return_val_if_fail(step->given != NULL, NULL);
    shape = step->given[qs_token_inputs_find(inputs, QS_INPUT_ENCODER_STATES)]->shape;
    return make_filled(input, shape.rank > 1 ? shape.dims[1] : 1, 1, error);
  }
  /* To keep 0 logits means to keep all. */
  return make_filled(input, 1,
                     input->role == QS_INPUT_LENGTH       ? step->n_past + step->count
                     : input->role == QS_INPUT_USES_CACHE ? step->n_past > 0
                                                          : 0,
                     error);
}

gboolean
qs_token_inputs_fill(const GArray *inputs, const QsTokenStep *step, GPtrArray *feeds,
                     GError **error)
{
  for (guint i = 0; i < inputs->len; i++) {
    const QsTokenInput *input = &g_array_index(inputs, QsTokenInput, i);
    QsTensor *given = step->given ? step->given[i] : NULL;
    g_autoptr(QsTensor) tensor = !given ? make_feed(inputs, input, step, error)
                                 : given->dtype == input->type.dtype
                                     ? qs_tensor_ref(given)
                                     : qs_tensor_convert(given, input->type.dtype, error);

    if (!tensor || (tensor->n_bytes > 0 && !qs_tensor_data(tensor, error)))
      return FALSE;
    g_ptr_array_add(feeds, g_steal_pointer(&tensor));
  }
  return TRUE;
}
