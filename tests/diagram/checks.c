#include "tests/diagram/checks.h"

QsDiagram *
draw_graph(QsGraph *graph, gboolean folded)
{
  g_autoptr(QsModel) model = qs_model_new("test.onnx", graph);
  g_autoptr(GError) error = NULL;
  QsDiagram *diagram = qs_diagram_new(model, &(QsFolding){folded}, NULL, &error);

  g_assert_no_error(error);
  return diagram;
}

const QsCard *
card_of(const QsDiagram *diagram, const char *id)
{
  const QsNode *node = qs_graph_find_node(diagram->model->graph, id);

  g_assert_nonnull(node);
  g_assert_cmpuint(diagram->card_of_node[node->handle], !=, QS_NO_CARD);
  return qs_diagram_card(diagram, diagram->card_of_node[node->handle]);
}

static guint
count_touching(const QsIndex *index, QsRect area)
{
  g_autoptr(GArray) ids = qs_index_list(index, area);
  return ids->len;
}

static QsRect
segment(const QsEdge *edge, guint end)
{
  return qs_rect_between(edge->points[end - 1], edge->points[end]);
}

static void
assert_on_border(QsPoint point, QsRect box)
{
  g_assert_true(qs_rect_touches(qs_rect_between(point, point), box));
  g_assert_false(qs_rect_touches(qs_rect_between(point, point), qs_rect_grow(box, -0.5, -0.5)));
}

static void
assert_edge_is_sound(const QsDiagram *diagram, const QsEdge *edge)
{
  g_assert_cmpuint(edge->n_points, >=, 2);
  assert_on_border(edge->points[0], qs_diagram_card(diagram, edge->from)->box);
  assert_on_border(edge->points[edge->n_points - 1], qs_diagram_card(diagram, edge->to)->box);
  for (guint end = 1; end < edge->n_points; end++) {
    QsRect line = segment(edge, end);

    g_assert_true((line.width == 0) != (line.height == 0));
    line = line.width == 0 ? qs_rect_grow(line, 2, -0.5) : qs_rect_grow(line, -0.5, 2);
    g_assert_cmpuint(count_touching(diagram->card_index, line), ==, 0);
    g_assert_true(qs_rect_contains(diagram->bounds, segment(edge, end)));
  }
}

/* A marker may sit on its own net's line. */
static void
assert_label_is_clear(const QsDiagram *diagram, guint net, QsRect label, gboolean is_marker)
{
  g_autoptr(GArray) edges = qs_index_list(diagram->edge_index, label);

  g_assert_cmpfloat(label.width, >, 0);
  g_assert_cmpuint(count_touching(diagram->card_index, label), ==, 0);
  g_assert_cmpuint(count_touching(diagram->net_index, label), ==, 1);
  for (guint i = 0; i < edges->len; i++) {
    g_assert_true(is_marker);
    g_assert_cmpuint(qs_diagram_edge(diagram, g_array_index(edges, guint, i))->net, ==, net);
  }
}

typedef struct {
  gboolean is_vertical;
  double across;
  double low;
  double high;
  guint net;
} Line;

static int
compare_lines(gconstpointer a, gconstpointer b)
{
  const Line *first = a, *second = b;

  if (first->is_vertical != second->is_vertical)
    return first->is_vertical - second->is_vertical;
  if (first->across != second->across)
    return first->across < second->across ? -1 : 1;
  return (first->low > second->low) - (first->low < second->low);
}

/* Returns: (transfer full): of Line, with a net's overlapping segments joined */
static GArray *
join_lines(const QsDiagram *diagram)
{
  g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
  GArray *joined = g_array_new(FALSE, FALSE, sizeof(Line));

  for (guint i = 0; i < diagram->edges->len; i++) {
    const QsEdge *edge = qs_diagram_edge(diagram, i);
    for (guint end = 1; end < edge->n_points; end++) {
      QsRect rect = segment(edge, end);
      Line line = rect.width == 0 ? (Line){TRUE, rect.x, rect.y, rect.y + rect.height, edge->net}
                                  : (Line){FALSE, rect.y, rect.x, rect.x + rect.width, edge->net};
      g_array_append_val(lines, line);
    }
  }
  g_array_sort(lines, compare_lines);
  for (guint i = 0; i < lines->len; i++) {
    const Line *line = &g_array_index(lines, Line, i);
    Line *last = i > 0 ? &g_array_index(joined, Line, joined->len - 1) : NULL;

    if (last && last->is_vertical == line->is_vertical && last->across == line->across &&
        line->low <= last->high) {
      g_assert_cmpuint(last->net, ==, line->net);
      last->high = MAX(last->high, line->high);
    } else {
      g_array_append_vals(joined, line, 1);
    }
  }
  return joined;
}

void
assert_tidy(const QsDiagram *diagram)
{
  g_array_unref(join_lines(diagram));
  for (guint i = 0; i < diagram->cards->len; i++) {
    QsRect box = qs_diagram_card(diagram, i)->box;

    g_assert_cmpuint(count_touching(diagram->card_index, qs_rect_grow(box, 16, 16)), ==, 1);
    g_assert_cmpuint(qs_diagram_pick(diagram, qs_rect_center(box)), ==, i);
    g_assert_true(qs_rect_contains(diagram->bounds, box));
  }
  for (guint i = 0; i < diagram->edges->len; i++)
    assert_edge_is_sound(diagram, qs_diagram_edge(diagram, i));
  for (guint i = 0; i < diagram->nets->len; i++) {
    assert_label_is_clear(diagram, i, qs_diagram_net(diagram, i)->label, FALSE);
    assert_label_is_clear(diagram, i, qs_diagram_net(diagram, i)->marker, TRUE);
  }
}

guint
count_crossings(const QsDiagram *diagram)
{
  g_autoptr(GArray) lines = join_lines(diagram);
  guint count = 0;

  for (guint i = 0; i < lines->len; i++) {
    for (guint j = 0; j < lines->len; j++) {
      const Line *a = &g_array_index(lines, Line, i), *b = &g_array_index(lines, Line, j);
      count += a->is_vertical && !b->is_vertical && a->net != b->net && b->low <= a->across &&
               a->across <= b->high && a->low <= b->across && b->across <= a->high;
    }
  }
  return count;
}
