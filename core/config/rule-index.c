/* All patterns form one tree, with a state for each distinct beginning. A name is read once, while
 * following every beginning that fits what has been read. */
#include "core/config/rule-index.h"

/* The root is nobody's child. */
#define ROOT 0
#define NO_STATE 0

/* Rules with the same pattern and operator. Both arrays hold their positions, the last first. */
typedef struct {
  GArray *all;
  GArray *deciding; /* without those that the later ones override in everything */
  QsQuantOptions options;
  gboolean has_precision;
} Group;

/* The rules with one pattern. Each member may be NULL. */
typedef struct {
  Group *any_op;
  GHashTable *by_op;
} Ending;

typedef struct {
  gunichar character; /* the one that leads here from the parent */
  guint first_child;
  guint next_sibling;
  guint star; /* the child for “*” */
  Ending ending;
} State;

struct QsRuleIndex {
  const GPtrArray *rules;
  GArray *states;
  Ending without_pattern;
  GPtrArray *groups;
  GHashTable *ops;
};

static State *
state_at(const QsRuleIndex *index, guint number)
{
  return &g_array_index(index->states, State, number);
}

static guint
add_state(QsRuleIndex *index, State state)
{
  return g_array_append_val(index->states, state)->len - 1;
}

static guint
ensure_child(QsRuleIndex *index, guint parent, gunichar character)
{
  const State from = *state_at(index, parent);
  guint child = character == '*' ? from.star : from.first_child;

  while (child != NO_STATE && state_at(index, child)->character != character)
    child = state_at(index, child)->next_sibling;
  if (child != NO_STATE)
    return child;

  child = add_state(index, (State){character, .next_sibling = from.first_child});
  if (character == '*')
    state_at(index, parent)->star = child;
  else
    state_at(index, parent)->first_child = child;
  return child;
}

static Ending *
ensure_ending(QsRuleIndex *index, const char *pattern)
{
  g_autofree char *valid = g_utf8_make_valid(pattern, -1);
  guint state = ROOT;

  for (const char *at = valid; *at; at = g_utf8_next_char(at))
    if (at[0] != '*' || at[1] != '*')
      state = ensure_child(index, state, g_utf8_get_char(at));
  return &state_at(index, state)->ending;
}

static void
free_group(gpointer data)
{
  Group *group = data;

  g_array_unref(group->all);
  g_array_unref(group->deciding);
  g_free(group);
}

/* @group: (nullable): NULL to start one. Returns: (transfer none): the group */
static Group *
join_group(QsRuleIndex *index, Group *group, guint position)
{
  const QsRule *rule = g_ptr_array_index(index->rules, position);
  QsQuantOptions options = rule->options;

  if (!group) {
    group = g_new0(Group, 1);
    group->all = g_array_new(FALSE, FALSE, sizeof(guint));
    group->deciding = g_array_new(FALSE, FALSE, sizeof(guint));
    g_ptr_array_add(index->groups, group);
  }
  g_array_append_val(group->all, position);
  qs_quant_options_merge(&options, &group->options);
  if ((!rule->only_options && !group->has_precision) ||
      !qs_quant_options_equal(&options, &group->options))
    g_array_append_val(group->deciding, position);
  group->options = options;
  group->has_precision |= !rule->only_options;
  return group;
}

static void
add_rule(QsRuleIndex *index, guint position)
{
  const QsRule *rule = g_ptr_array_index(index->rules, position);
  Ending *ending = rule->match ? ensure_ending(index, rule->match) : &index->without_pattern;

  if (!rule->ops)
    ending->any_op = join_group(index, ending->any_op, position);
  else if (!ending->by_op)
    ending->by_op = g_hash_table_new(g_str_hash, g_str_equal);
  for (char **op = rule->ops; op && *op; op++) {
    g_hash_table_insert(ending->by_op, *op,
                        join_group(index, g_hash_table_lookup(ending->by_op, *op), position));
    g_hash_table_add(index->ops, *op);
  }
}

static void
clear_state(gpointer data)
{
  g_clear_pointer(&((State *)data)->ending.by_op, g_hash_table_unref);
}

QsRuleIndex *
qs_rule_index_new(const GPtrArray *rules)
{
  QsRuleIndex *index = g_new0(QsRuleIndex, 1);

  index->rules = rules;
  index->states = g_array_new(FALSE, FALSE, sizeof(State));
  index->groups = g_ptr_array_new_with_free_func(free_group);
  index->ops = g_hash_table_new(g_str_hash, g_str_equal);
  g_array_set_clear_func(index->states, clear_state);
  add_state(index, (State){0});
  for (guint i = rules->len; i-- > 0;)
    add_rule(index, i);
  return index;
}

void
qs_rule_index_free(QsRuleIndex *index)
{
  g_clear_pointer(&index->without_pattern.by_op, g_hash_table_unref);
  g_array_unref(index->states);
  g_ptr_array_unref(index->groups);
  g_hash_table_unref(index->ops);
  g_free(index);
}

/* A star takes any text, so once its state is reached, it stays so. */
static void
enter(const QsRuleIndex *index, State *state, GPtrArray *passing, GPtrArray *stars)
{
  g_ptr_array_add(passing, state);
  if (state->star != NO_STATE && !g_ptr_array_find(stars, state_at(index, state->star), NULL))
    g_ptr_array_add(stars, state_at(index, state->star));
}

static void
advance(const QsRuleIndex *index, const State *from, gunichar character, GPtrArray *passing,
        GPtrArray *stars)
{
  for (guint number = from->first_child; number != NO_STATE;) {
    State *child = state_at(index, number);
    if (child->character == character || child->character == '?')
      enter(index, child, passing, stars);
    number = child->next_sibling;
  }
}

static void
collect_ending(const Ending *ending, const char *op, GPtrArray *groups)
{
  Group *for_op = ending->by_op ? g_hash_table_lookup(ending->by_op, op) : NULL;

  if (ending->any_op)
    g_ptr_array_add(groups, ending->any_op);
  if (for_op)
    g_ptr_array_add(groups, for_op);
}

static void
collect_fitting(const QsRuleIndex *index, const char *name, const char *op, GPtrArray *groups)
{
  g_autofree char *valid = g_utf8_make_valid(name, -1);
  g_autoptr(GPtrArray) stars = g_ptr_array_new();
  g_autoptr(GPtrArray) passing = g_ptr_array_new();

  enter(index, state_at(index, ROOT), passing, stars);
  for (const char *at = valid; *at && passing->len + stars->len > 0; at = g_utf8_next_char(at)) {
    gunichar character = g_utf8_get_char(at);
    guint n_passing = passing->len, n_stars = stars->len;

    for (guint i = 0; i < n_passing; i++)
      advance(index, passing->pdata[i], character, passing, stars);
    for (guint i = 0; i < n_stars; i++)
      advance(index, stars->pdata[i], character, passing, stars);
    g_ptr_array_remove_range(passing, 0, n_passing);
  }
  g_ptr_array_extend(passing, stars, NULL, NULL);
  for (guint i = 0; i < passing->len; i++)
    collect_ending(&((const State *)passing->pdata[i])->ending, op, groups);
}

/* Returns: (transfer container): of Group, perhaps with repeats */
static GPtrArray *
list_covering(const QsRuleIndex *index, const QsNode *node)
{
  GPtrArray *groups = g_ptr_array_new();

  collect_ending(&index->without_pattern, node->op, groups);
  collect_fitting(index, node->id, node->op, groups);
  if (*node->name && !g_str_equal(node->name, node->id))
    collect_fitting(index, node->name, node->op, groups);
  return groups;
}

static int
compare_positions(gconstpointer a, gconstpointer b)
{
  return (*(const guint *)a > *(const guint *)b) - (*(const guint *)a < *(const guint *)b);
}

const QsRule *
qs_rule_index_resolve(const QsRuleIndex *index, const QsNode *node, QsQuantOptions *options)
{
  if (index->groups->len == 0)
    return NULL;

  g_autoptr(GPtrArray) groups = list_covering(index, node);
  g_autoptr(GArray) positions = g_array_new(FALSE, FALSE, sizeof(guint));
  const QsRule *last = NULL;

  for (guint i = 0; i < groups->len; i++) {
    const GArray *deciding = ((const Group *)groups->pdata[i])->deciding;
    g_array_append_vals(positions, deciding->data, deciding->len);
  }
  g_array_sort(positions, compare_positions);
  for (guint i = 0; i < positions->len; i++) {
    const QsRule *rule = g_ptr_array_index(index->rules, g_array_index(positions, guint, i));
    if (options)
      qs_quant_options_merge(options, &rule->options);
    if (!rule->only_options)
      last = rule;
  }
  return last;
}

gboolean *
qs_rule_index_find_used(const QsRuleIndex *index, const GPtrArray *nodes)
{
  gboolean *used = g_new0(gboolean, index->rules->len + 1);
  g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

  for (guint i = 0; i < nodes->len && g_hash_table_size(seen) < index->groups->len; i++) {
    g_autoptr(GPtrArray) groups = list_covering(index, nodes->pdata[i]);
    for (guint j = 0; j < groups->len; j++) {
      const Group *group = groups->pdata[j];
      gboolean is_new = g_hash_table_add(seen, groups->pdata[j]);
      for (guint k = 0; is_new && k < group->all->len; k++)
        used[g_array_index(group->all, guint, k)] = TRUE;
    }
  }
  return used;
}

gboolean
qs_rule_index_lists_op(const QsRuleIndex *index, const char *op)
{
  return g_hash_table_contains(index->ops, op);
}
