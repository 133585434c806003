/* Everything that a plan allocates. */
#include "core/runtime/plan-private.h"

#include <stdlib.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum {
  HUGE_PAGE = 2 << 20
};

void *
qs_plan_new_record(QsPlan *plan, gsize size)
{
  void *record = g_malloc0(size);

  g_ptr_array_add(plan->records, record);
  return record;
}

static void *
new_buffer(QsPlan *plan, gsize size)
{
  void *buffer;

  if (posix_memalign(&buffer, size >= HUGE_PAGE ? HUGE_PAGE : QS_ALIGNMENT, MAX(size, 1)) != 0)
    return NULL;
#ifdef MADV_HUGEPAGE
  /* Kernels stride through more small pages than the TLB holds. */
  if (size >= HUGE_PAGE)
    madvise(buffer, size, MADV_HUGEPAGE);
#endif
  g_ptr_array_add(plan->buffers, buffer);
  return buffer;
}

static void *
out_of_memory(const QsOp *op)
{
  qs_op_unsupported(op, _("it needs more memory than there is"));
  return NULL;
}

void *
qs_op_alloc(QsOp *op, gsize count, gsize size)
{
  gsize n_bytes;
  void *buffer = NULL;

  if (g_size_checked_mul(&n_bytes, count, size) && n_bytes <= QS_MAX_TENSOR_BYTES)
    buffer = new_buffer(op->plan, n_bytes);
  return buffer ? memset(buffer, 0, n_bytes) : out_of_memory(op);
}

QsOperand *
qs_plan_new_operand(QsPlan *plan, const QsType *type, gboolean channels_last)
{
  gint64 count = qs_shape_count(&type->shape);
  guint bits = qs_dtype_bits(type->dtype);

  if (count < 0 || bits == 0 || (guint64)count > QS_MAX_TENSOR_BYTES * 8 / bits)
    return NULL;

  QsOperand *operand = g_new(QsOperand, 1);
  *operand = (QsOperand){type->dtype, type->shape, (gsize)count,
                         channels_last && qs_shape_has_two_layouts(&type->shape)};
  g_ptr_array_add(plan->operands, operand);
  return operand;
}

void
qs_operand_free(QsOperand *operand)
{
  g_clear_pointer(&operand->tensor, qs_tensor_unref);
  g_free(operand);
}

gsize
qs_operand_n_bytes(const QsOperand *operand)
{
  return qs_divide_up(operand->count * qs_dtype_bits(operand->dtype), 8);
}

void
qs_plan_reserve(QsPlan *plan, QsOperand *operand)
{
  if (operand->tensor)
    return;
  if (!operand->block) {
    operand->block = qs_plan_new_record(plan, sizeof(QsBlock));
    *operand->block = (QsBlock){qs_operand_n_bytes(operand), plan->steps->len};
    g_ptr_array_add(plan->blocks, operand->block);
  }
  operand->block->last_step = plan->steps->len;
}

gboolean
qs_plan_use(QsPlan *plan, QsOperand *operand, GError **error)
{
  qs_plan_reserve(plan, operand);
  if (operand->tensor)
    operand->data = (void *)qs_tensor_data(operand->tensor, error);
  return !operand->tensor || operand->data;
}

QsOperand *
qs_op_add_scratch(QsOp *op, QsDtype dtype, QsShape shape)
{
  QsOperand *scratch = qs_plan_new_operand(op->plan, &(QsType){dtype, shape}, FALSE);

  if (!scratch)
    return out_of_memory(op);
  qs_plan_reserve(op->plan, scratch);
  return scratch;
}

gboolean
qs_op_alias(QsOp *op)
{
  QsOperand *x = op->in[0], *y = op->out[0];

  if (x->dtype != y->dtype || x->count != y->count || x->channels_last != y->channels_last)
    return qs_op_invalid(op);
  qs_plan_reserve(op->plan, x);
  y->block = x->block;
  y->tensor = x->tensor ? qs_tensor_ref(x->tensor) : NULL;
  op->kernel = "alias";
  return TRUE;
}

void *
qs_op_read_constant(QsOp *op, guint slot)
{
  const QsTensor *tensor = op->in[slot]->tensor;
  g_autofree void *data = g_try_malloc(MAX(tensor->n_bytes, 1));

  if (!data)
    return out_of_memory(op);
  return qs_tensor_read(tensor, data, op->error) ? g_steal_pointer(&data) : NULL;
}

gboolean
qs_plan_allocate(QsPlan *plan, GError **error)
{
  gsize size = qs_arena_place(plan->blocks);
  char *arena = new_buffer(plan, size);

  if (!arena) {
    g_autofree char *amount = g_format_size(size);
    g_set_error(error, QS_ERROR, QS_ERROR_UNSUPPORTED,
                _("Running the model needs %s of memory, which is more than there is."), amount);
    return FALSE;
  }
#ifdef __SANITIZE_ADDRESS__
  /* Lets the sanitizer see an overrun into the padding that no block ever uses. */
  ASAN_POISON_MEMORY_REGION(arena, size);
  for (guint i = 0; i < plan->blocks->len; i++) {
    const QsBlock *block = g_ptr_array_index(plan->blocks, i);
    ASAN_UNPOISON_MEMORY_REGION(arena + block->offset, block->size);
  }
#endif
  for (guint i = 0; i < plan->operands->len; i++) {
    QsOperand *operand = g_ptr_array_index(plan->operands, i);
    if (operand->block)
      operand->data = arena + operand->block->offset;
  }
  return TRUE;
}
