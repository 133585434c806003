#include "core/graph/einsum.h"

#define ELLIPSIS "..."

/* A name is a letter or, below those, an axis of the ellipsis, counted from its last. */
typedef struct {
  QsEinsum *einsum;
  int indices[128]; /* of each name, plus 1 */
  int n_uses[128];
  int ellipsis_rank;
} Parser;

static int
count_letters(const char *term)
{
  int count = 0;

  for (; *term; term++)
    count += g_ascii_isalpha(*term);
  return count;
}

/* Returns FALSE unless @term has a name for each of @rank axes. */
static gboolean
read_names(const char *term, int rank, int names[QS_MAX_RANK])
{
  int n_hidden = rank - count_letters(term), count = 0;
  gboolean has_ellipsis = FALSE;

  if (n_hidden < 0 || rank > QS_MAX_RANK)
    return FALSE;
  for (; *term; term++) {
    if (g_ascii_isalpha(*term)) {
      names[count++] = (guchar)*term;
    } else if (g_str_has_prefix(term, ELLIPSIS) && !has_ellipsis) {
      has_ellipsis = TRUE;
      term += strlen(ELLIPSIS) - 1;
      while (n_hidden > 0)
        names[count++] = --n_hidden;
    } else if (*term != ' ') {
      return FALSE;
    }
  }
  return count == rank;
}

static gboolean
read_input(Parser *parser, const char *term, const QsShape *shape, QsSubscripts *subscripts)
{
  QsShape *sizes = &parser->einsum->sizes;
  int names[QS_MAX_RANK] = {0};

  if (!read_names(term, shape->rank, names))
    return FALSE;
  parser->ellipsis_rank = MAX(parser->ellipsis_rank, shape->rank - count_letters(term));
  subscripts->rank = shape->rank;
  for (int i = 0; i < shape->rank; i++) {
    if (parser->n_uses[names[i]]++ == 0) {
      if (sizes->rank == QS_MAX_RANK)
        return FALSE;
      sizes->dims[sizes->rank++] = 1;
      parser->indices[names[i]] = sizes->rank;
    }
    int index = subscripts->indices[i] = parser->indices[names[i]] - 1;
    QsShape size = QS_SHAPE(sizes->dims[index]);
    if (!qs_shape_broadcast(&size, &QS_SHAPE(shape->dims[i]), &size))
      return FALSE;
    sizes->dims[index] = size.dims[0];
  }
  return TRUE;
}

static gboolean
read_output(const Parser *parser, const char *term)
{
  QsSubscripts *output = &parser->einsum->output;
  int names[QS_MAX_RANK] = {0};
  guint seen = 0;

  output->rank = count_letters(term) + (strstr(term, ELLIPSIS) ? parser->ellipsis_rank : 0);
  if (!read_names(term, output->rank, names))
    return FALSE;
  for (int i = 0; i < output->rank; i++) {
    int index = output->indices[i] = parser->indices[names[i]] - 1;
    if (index < 0 || seen & 1u << index)
      return FALSE;
    seen |= 1u << index;
  }
  return TRUE;
}

/* Without "->", the output has the ellipsis, and then the letters that occur once, in order. */
static gboolean
imply_output(const Parser *parser)
{
  g_autoptr(GString) term = g_string_new(ELLIPSIS);

  for (int letter = 'A'; letter <= 'z'; letter++)
    if (parser->n_uses[letter] == 1)
      g_string_append_c(term, (char)letter);
  return read_output(parser, term->str);
}

gboolean
qs_einsum_parse(const char *equation, const QsNode *node, QsEinsum *einsum)
{
  /* The space keeps a scalar's empty term from being lost. */
  g_autofree char *text = g_strconcat(" ", equation, NULL);
  g_auto(GStrv) sides = g_strsplit(text, "->", 2);
  g_auto(GStrv) terms = g_strsplit(sides[0], ",", -1);
  Parser parser = {einsum};

  *einsum = (QsEinsum){0};
  if (g_strv_length(terms) != node->inputs->len || node->inputs->len > QS_MAX_EINSUM_INPUTS)
    return FALSE;
  for (guint i = 0; terms[i]; i++)
    if (!read_input(&parser, terms[i], &qs_node_input(node, i)->type.shape, &einsum->inputs[i]))
      return FALSE;
  return sides[1] ? read_output(&parser, sides[1]) : imply_output(&parser);
}

QsShape
qs_einsum_output_shape(const QsEinsum *einsum)
{
  QsShape shape = {.rank = einsum->output.rank};

  for (int i = 0; i < shape.rank; i++)
    shape.dims[i] = einsum->sizes.dims[einsum->output.indices[i]];
  return shape;
}
