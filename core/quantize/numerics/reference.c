#include "core/quantize/numerics/reference.h"

#include "core/passes/common/common.h"

#include <math.h>

/* Tensors are compared on so many of their numbers. A quantizer may have clipped a few. */
#define N_PROBED 256
#define MAX_CLIPPED_SHARE 0.02
#define LEAST_SQNR 2.0

typedef struct {
  QsTensor *tensor; /* float32 */
  gboolean is_probed;
  float probes[2][N_PROBED]; /* as it is, and transposed */
} Candidate;

static void
free_candidate(gpointer data)
{
  qs_tensor_unref(((Candidate *)data)->tensor);
  g_free(data);
}

GPtrArray *
qs_reference_weights_new(const QsGraph *reference)
{
  GPtrArray *candidates = g_ptr_array_new_with_free_func(free_candidate);
  g_autoptr(QsGraph) folded = qs_graph_copy(reference);

  if (qs_graph_hide_invalid_nodes(folded))
    QS_FOR_EACH_NODE (node, folded)
      if (node->info)
        qs_pass_fold_into_conv.rewrite(&(QsPassContext){folded}, node);

  for (guint i = 0; i < folded->values->len; i++) {
    QsTensor *data =
        qs_value_data(qs_graph_value(i < reference->values->len ? reference : folded, i));
    QsTensor *real = data && qs_dtype_is_float(data->dtype) && qs_dtype_bits(data->dtype) >= 16
                         ? qs_tensor_convert(data, QS_DTYPE_F32, NULL)
                         : NULL;
    if (real)
      g_ptr_array_add(candidates, g_memdup2(&(Candidate){real}, sizeof(Candidate)));
  }
  return candidates;
}

/* Where element @index of the transpose of the matrix @shape lies in that matrix. */
static gsize
transpose_index(const QsShape *shape, gsize index)
{
  return index % (gsize)shape->dims[0] * (gsize)shape->dims[1] + index / (gsize)shape->dims[0];
}

/* A tensor that cannot be read gives NaN. */
static void
probe(const QsTensor *tensor, float probes[2][N_PROBED])
{
  g_autoptr(QsTensor) loaded = qs_tensor_dup_loaded(tensor, NULL);

  for (gsize i = 0; i < N_PROBED; i++) {
    /* A large prime step meets every row and column. */
    gsize index = i * G_GUINT64_CONSTANT(2654435761) % tensor->count;
    probes[0][i] = loaded ? (float)qs_tensor_get(loaded, index) : NAN;
    probes[1][i] = loaded && tensor->shape.rank == 2
                       ? (float)qs_tensor_get(loaded, transpose_index(&tensor->shape, index))
                       : NAN;
  }
}

/* Returns: the squared distance; infinite if @rounded cannot have come from @original */
static double
measure_distance(const float *rounded, const float *original, float step)
{
  double signal = 0, noise = 0;
  guint n_clipped = 0;

  for (gsize i = 0; i < N_PROBED; i++) {
    double error = (double)rounded[i] - original[i];
    signal += (double)original[i] * original[i];
    noise += error * error;
    n_clipped += !(fabs(error) <= step + 1e-3 * fabsf(original[i]));
  }
  return n_clipped <= MAX_CLIPPED_SHARE * N_PROBED && noise * LEAST_SQNR <= signal ? noise
                                                                                   : INFINITY;
}

static gboolean
load_transposed(const QsTensor *tensor, void *data, gpointer user_data, GError **error)
{
  g_autoptr(QsTensor) source = qs_tensor_dup_loaded(user_data, error);
  const float *numbers = source ? qs_tensor_data(source, NULL) : NULL;

  for (gsize i = 0; numbers && i < tensor->count; i++)
    ((float *)data)[i] = numbers[transpose_index(&source->shape, i)];
  return numbers != NULL;
}

static gboolean
has_shape(const QsTensor *tensor, const QsShape *shape, gboolean transposed)
{
  if (!transposed)
    return qs_shape_equal(&tensor->shape, shape);
  return shape->rank == 2 &&
         qs_shape_equal(&tensor->shape, &QS_SHAPE(shape->dims[1], shape->dims[0]));
}

QsTensor *
qs_reference_weights_find(const GPtrArray *candidates, const QsTensor *rounded, float step)
{
  float probes[2][N_PROBED];
  double least = INFINITY;
  QsTensor *best = NULL;
  gboolean is_transposed = FALSE;

  if (rounded->count == 0)
    return NULL;
  probe(rounded, probes);
  for (guint i = 0; i < candidates->len; i++) {
    Candidate *candidate = g_ptr_array_index(candidates, i);
    for (int transposed = 0; transposed < 2; transposed++) {
      if (!has_shape(candidate->tensor, &rounded->shape, transposed))
        continue;
      if (!candidate->is_probed)
        probe(candidate->tensor, candidate->probes);
      candidate->is_probed = TRUE;

      double distance = measure_distance(probes[0], candidate->probes[transposed], step);
      if (distance < least) {
        least = distance;
        best = candidate->tensor;
        is_transposed = transposed;
      }
    }
  }
  if (!best || !is_transposed)
    return best ? qs_tensor_ref(best) : NULL;
  return qs_tensor_new_lazy(QS_DTYPE_F32, &rounded->shape, load_transposed, qs_tensor_ref(best),
                            (GDestroyNotify)qs_tensor_unref, NULL);
}
