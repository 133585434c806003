/* Nodes and values lie side by side in large blocks, each with its lists and name. Every pass walks
 * the whole graph, and once that outgrows the caches, scattered pieces would cost it most of its
 * time. A list that outgrows its place moves on within the blocks, which go with the graph. */
#include "core/graph/graph-private.h"

#include <sys/mman.h>

#define FIRST_BLOCK_BYTES 4096
#define HUGE_PAGE_BYTES (2 << 20)
#define ALIGNMENT sizeof(gint64)
#define USUAL_INPUTS 3
#define MAX_SHIFTED_USES 64

struct QsStorage {
  GPtrArray *blocks;
  gsize block_bytes;
  guint8 *next;
  gsize n_free;
};

/* Others see the first member alone. */
typedef struct {
  GPtrArray view;
  guint capacity;
  guint *places; /* (nullable): of inputs, where each is among the uses of its value */
} ValueList;

typedef struct {
  GArray view;
  guint capacity;
} UseList;

typedef struct {
  QsNode node;
  ValueList inputs, outputs, captures;
  gpointer first_inputs[USUAL_INPUTS], first_output;
  guint first_places[USUAL_INPUTS];
} NodeRecord;

typedef struct {
  UseList uses;
  QsUse first_use;
  QsValue value;
} ValueRecord;

QsStorage *
qs_storage_new(void)
{
  QsStorage *storage = g_new(QsStorage, 1);

  *storage = (QsStorage){g_ptr_array_new_with_free_func(g_aligned_free), FIRST_BLOCK_BYTES};
  return storage;
}

void
qs_storage_free(QsStorage *storage)
{
  g_ptr_array_unref(storage->blocks);
  g_free(storage);
}

static void
add_block(QsStorage *storage, gsize size)
{
  gboolean is_huge = size >= HUGE_PAGE_BYTES;

  storage->next = g_aligned_alloc(1, size, is_huge ? HUGE_PAGE_BYTES : ALIGNMENT);
  storage->n_free = size;
  storage->block_bytes = MIN(2 * storage->block_bytes, HUGE_PAGE_BYTES);
  g_ptr_array_add(storage->blocks, storage->next);
  if (is_huge)
    (void)madvise(storage->next, size, MADV_HUGEPAGE);
}

/* Returns: zeros */
static gpointer
take(QsStorage *storage, gsize size)
{
  size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (size > storage->n_free)
    add_block(storage, MAX(size, storage->block_bytes));
  storage->n_free -= size;
  storage->next += size;
  return memset(storage->next - size, 0, size);
}

static char *
copy_name(QsStorage *storage, const char *name)
{
  gsize size = strlen(name) + 1;

  return memcpy(take(storage, size), name, size);
}

QsNode *
qs_storage_add_node(QsStorage *storage, const char *name)
{
  NodeRecord *record = take(storage, sizeof *record);

  record->inputs = (ValueList){{record->first_inputs}, USUAL_INPUTS, record->first_places};
  record->outputs = (ValueList){{&record->first_output}, 1};
  record->node.inputs = &record->inputs.view;
  record->node.outputs = &record->outputs.view;
  record->node.captures = &record->captures.view;
  record->node.name = copy_name(storage, name);
  return &record->node;
}

QsValue *
qs_storage_add_value(QsStorage *storage, const char *name)
{
  ValueRecord *record = take(storage, sizeof *record);

  record->uses = (UseList){{(char *)&record->first_use}, 1};
  record->value.uses = &record->uses.view;
  record->value.name = copy_name(storage, name);
  return &record->value;
}

void
qs_node_resize_list(QsNode *node, const GPtrArray *values, guint length)
{
  ValueList *list = (ValueList *)values;

  if (length > list->capacity) {
    list->capacity = MAX(length, 2 * list->capacity);
    gpointer *moved = take(node->graph->storage, list->capacity * sizeof *moved);
    for (guint i = 0; i < values->len; i++)
      moved[i] = values->pdata[i];
    list->view.pdata = moved;
    if (list->places)
      list->places = memcpy(take(node->graph->storage, list->capacity * sizeof(guint)),
                            list->places, values->len * sizeof(guint));
  }
  for (guint i = values->len; i < length; i++)
    list->view.pdata[i] = NULL;
  list->view.len = length;
}

static guint *
place_of(const QsNode *node, guint slot)
{
  return &((const ValueList *)node->inputs)->places[slot];
}

static void
put_use(UseList *list, guint place, QsUse use)
{
  g_array_index(&list->view, QsUse, place) = use;
  if (use.slot != QS_SLOT_CAPTURED)
    *place_of(use.node, use.slot) = place;
}

void
qs_value_add_use(QsValue *value, QsNode *node, guint slot)
{
  UseList *list = (UseList *)value->uses;
  GArray *uses = &list->view;

  if (uses->len == list->capacity) {
    list->capacity = 2 * uses->len;
    uses->data = memcpy(take(node->graph->storage, list->capacity * sizeof(QsUse)), uses->data,
                        uses->len * sizeof(QsUse));
  }
  put_use(list, uses->len++, (QsUse){node, slot});
  value->n_captures += slot == QS_SLOT_CAPTURED;
}

static guint
find_capture(const QsValue *value, const QsNode *node)
{
  guint place = value->uses->len - 1;

  while (qs_value_use(value, place).node != node ||
         qs_value_use(value, place).slot != QS_SLOT_CAPTURED)
    place--;
  return place;
}

/* The order of the uses stays, except in a long list, where keeping it would take quadratic time.
 */
void
qs_value_remove_use(QsValue *value, const QsNode *node, guint slot)
{
  UseList *list = (UseList *)value->uses;
  guint place = slot == QS_SLOT_CAPTURED ? find_capture(value, node) : *place_of(node, slot);
  guint last = list->view.len - 1;

  if (last - place > MAX_SHIFTED_USES)
    put_use(list, place, qs_value_use(value, last));
  else
    for (; place < last; place++)
      put_use(list, place, qs_value_use(value, place + 1));
  list->view.len--;
  value->n_captures -= slot == QS_SLOT_CAPTURED;
}

void
qs_value_replace_uses(QsValue *value, QsValue *replacement)
{
  UseList *list = (UseList *)value->uses;
  guint n_kept = 0;

  if (value == replacement)
    return;
  for (guint i = 0; i < value->uses->len; i++) {
    QsUse use = qs_value_use(value, i);
    if (use.slot == QS_SLOT_CAPTURED) {
      put_use(list, n_kept++, use);
    } else {
      use.node->inputs->pdata[use.slot] = replacement;
      qs_value_add_use(replacement, use.node, use.slot);
    }
  }
  list->view.len = n_kept;
}
