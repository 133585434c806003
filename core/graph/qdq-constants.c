/* Q and DQ applied to weights, when the weights are first needed. */
#include "core/graph/qdq.h"

#include "core/graph/minifloat.h"

#include <math.h>

typedef struct {
  QsTensor *data;
  QsQuantParams params; /* with references of its own */
  gboolean quantizes;
} Conversion;

/* Neighbouring elements, whose parameters are one for all or one each. */
typedef struct {
  gsize first;
  gsize count;
  const float *scales;
  const double *zero_points;
  gsize param_step;
} Run;

static void
free_conversion(gpointer data)
{
  Conversion *conversion = data;

  qs_tensor_unref(conversion->data);
  qs_tensor_unref(conversion->params.scale);
  qs_tensor_unref(conversion->params.zero_point);
  g_free(conversion);
}

static void
quantize_run(const Run *run, QsDtype from, const void *source, QsDtype to, void *result)
{
  double low = (double)qs_dtype_min(to);
  double high = (double)qs_dtype_max(to);
  gboolean is_8bit = qs_dtype_is_8bit(to), is_float = qs_dtype_is_float(to);

  for (gsize i = run->first, p = 0; i < run->first + run->count; i++, p += run->param_step) {
    float real =
        from == QS_DTYPE_F32 ? ((const float *)source)[i] : (float)qs_element_get(from, source, i);
    float ratio = real / run->scales[p];
    double number = (is_float ? ratio : rintf(ratio)) + run->zero_points[p];
    if (is_8bit)
      ((guint8 *)result)[i] = (guint8)(int)(number > low ? MIN(number, high) : low);
    else
      qs_element_set(to, result, i, number);
  }
}

static void
dequantize_run(const Run *run, QsDtype from, const void *source, float *result)
{
  for (gsize i = run->first, p = 0; i < run->first + run->count; i++, p += run->param_step) {
    double stored =
        from == QS_DTYPE_S8 ? ((const gint8 *)source)[i] : qs_element_get(from, source, i);
    result[i] = (float)(stored - run->zero_points[p]) * run->scales[p];
  }
}

/* Sets the length and the step of the run that starts at run->first.
 * Returns: the index of its first parameter */
static gsize
measure_run(const QsQuantParams *params, const QsShape *shape, Run *run)
{
  gsize inner = (gsize)qs_shape_count_range(shape, params->axis + 1, shape->rank);

  run->count = inner;
  if (params->axis < 0)
    return 0;

  gsize size = (gsize)shape->dims[params->axis];
  gsize row = run->first / inner;
  run->param_step = params->block_size > 0 || inner == 1;
  if (params->block_size > 0)
    return inner * (row / size * (gsize)params->scale->shape.dims[params->axis] +
                    row % size / (gsize)params->block_size);
  if (inner == 1)
    run->count = size;
  return row % size;
}

static gboolean
load_conversion(const QsTensor *tensor, void *data, gpointer user_data, GError **error)
{
  const Conversion *conversion = user_data;
  const QsQuantParams *params = &conversion->params;
  g_autoptr(QsTensor) source = qs_tensor_dup_loaded(conversion->data, error);
  g_autofree float *scales = g_new0(float, params->scale->count);
  g_autofree double *zero_points = g_new0(double, params->scale->count);

  if (!source)
    return FALSE;
  if (qs_dtype_bits(tensor->dtype) < 8)
    memset(data, 0, tensor->n_bytes);
  for (gsize i = 0; i < params->scale->count; i++) {
    scales[i] = (float)qs_tensor_get(params->scale, i);
    zero_points[i] = params->zero_point ? qs_tensor_get(params->zero_point, i) : 0;
  }

  for (Run run = {0}; run.first < tensor->count; run.first += run.count) {
    gsize index = measure_run(params, &tensor->shape, &run);
    run.scales = scales + index;
    run.zero_points = zero_points + index;
    if (conversion->quantizes)
      quantize_run(&run, source->dtype, qs_tensor_data(source, NULL), tensor->dtype, data);
    else
      dequantize_run(&run, source->dtype, qs_tensor_data(source, NULL), data);
  }
  return TRUE;
}

static gboolean
can_convert(const QsNode *node, const QsQuantParams *params)
{
  gboolean is_integer = qs_dtype_is_integer(params->dtype) && qs_dtype_bits(params->dtype) <= 32;

  return (is_integer || qs_dtype_is_minifloat(params->dtype)) && qs_node_rounds_plainly(node) &&
         !isnan(qs_tensor_get(params->scale, 0)) &&
         (!params->zero_point || params->zero_point->dtype == params->dtype);
}

QsTensor *
qs_node_convert_constant(const QsNode *node, QsTensor *data)
{
  Conversion conversion = {.data = data, .quantizes = qs_node_is_q(node)};
  QsQuantParams *params = &conversion.params;

  if (!qs_node_get_quant_params(node, params) || !can_convert(node, params))
    return NULL;

  qs_tensor_ref(data);
  qs_tensor_ref(params->scale);
  if (params->zero_point)
    qs_tensor_ref(params->zero_point);
  return qs_tensor_new_lazy(conversion.quantizes ? params->dtype : QS_DTYPE_F32, &data->shape,
                            load_conversion, g_memdup2(&conversion, sizeof conversion),
                            free_conversion, NULL);
}

QsTensor *
qs_value_dup_integers(const QsValue *value)
{
  const QsNode *q = value->producer;

  if (qs_value_data(value))
    return qs_tensor_ref(qs_value_data(value));
  if (!qs_node_is_q(q) || !qs_value_data(qs_node_input(q, 0)))
    return NULL;
  return qs_node_convert_constant(q, qs_value_data(qs_node_input(q, 0)));
}

QsTensor *
qs_value_dup_real_weight(QsValue *value)
{
  const QsNode *dq = qs_value_dq(value);

  if (!dq) {
    QsTensor *data = qs_value_data(value);
    return data && qs_dtype_is_float(data->dtype) ? qs_tensor_convert(data, QS_DTYPE_F32, NULL)
                                                  : NULL;
  }

  g_autoptr(QsTensor) integers = qs_value_dup_integers(qs_node_input(dq, 0));
  return integers ? qs_node_convert_constant(dq, integers) : NULL;
}
