/* Ports, the horizontal tracks in each channel, and with them every y. */
#include "core/diagram/layout.h"

#include <math.h>

#include "core/diagram/skyline.h"

/* From the top of a channel: padding, a line for each label, the tracks, room for arrowheads. */
#define CHANNEL_PADDING 14.0
#define TRACK_PITCH 12.0
#define ARROW_ROOM 20.0

/* How an edge ends. */
typedef struct {
  double x;
  gboolean sideways;
} Arrival;

/* A horizontal segment of one edge. */
typedef struct {
  guint channel;
  guint net;
  QsPoint *ends; /* two of the edge's points */
  guint track;
} Jog;

/* The jogs of one net in one channel, which share a track. */
typedef struct {
  Jog *jogs;
  guint n_jogs;
  double start;
  double low;
  double high;
} Run;

static int
compare_doubles(gconstpointer a, gconstpointer b)
{
  double first = *(const double *)a, second = *(const double *)b;
  return (first > second) - (first < second);
}

/* The net that goes on down the chain leaves from the middle. */
static void
assign_output_ports(QsLayout *layout)
{
  g_autofree guint *n_taken = g_new0(guint, layout->diagram->cards->len);

  for (guint net = 0; net < layout->diagram->nets->len; net++) {
    guint card = qs_diagram_net(layout->diagram, net)->card;
    const QsItem *item = qs_layout_item(layout, card);

    if (item->below == QS_NO_ITEM)
      layout->port_of_net[net] = n_taken[card]++;
    else if (item->net_below != net)
      layout->port_of_net[net] = ++n_taken[card];
  }
}

static double
departure_x(const QsLayout *layout, const QsEdge *edge)
{
  return qs_layout_item(layout, edge->from)->x - QS_PORT_PITCH * layout->port_of_net[edge->net];
}

/* Where an edge is when it nears its end. */
static double
approach_x(const QsLayout *layout, guint edge)
{
  guint lane = layout->lane_of_edge[edge];
  return lane != QS_NO_ITEM ? qs_layout_item(layout, lane)->x
                            : departure_x(layout, qs_diagram_edge(layout->diagram, edge));
}

static int
compare_approaches(gconstpointer a, gconstpointer b, gpointer layout)
{
  double first = approach_x(layout, *(const guint *)a);
  double second = approach_x(layout, *(const guint *)b);
  return compare_doubles(&first, &second);
}

static int
compare_places(gconstpointer a, gconstpointer b, gpointer layout)
{
  const QsItem *first = qs_layout_item(layout, *(const guint *)a);
  const QsItem *second = qs_layout_item(layout, *(const guint *)b);

  if (first->first_row != second->first_row)
    return first->first_row < second->first_row ? -1 : 1;
  return compare_doubles(&first->x, &second->x);
}

/* The stretch of a row on each side of a card that no other card or sideways edge takes. */
typedef struct {
  double low;
  double high;
  guint right_neighbor;
} Clearing;

/* Returns: (transfer full): the cards, row by row from left to right */
static GArray *
find_clearings(QsLayout *layout, Clearing *clearings)
{
  GArray *order = g_array_new(FALSE, FALSE, sizeof(guint));

  for (guint card = 0; card < layout->diagram->cards->len; card++) {
    g_array_append_val(order, card);
    clearings[card] = (Clearing){-INFINITY, INFINITY, QS_NO_CARD};
  }
  g_array_sort_with_data(order, compare_places, layout);
  for (guint i = 1; i < order->len; i++) {
    guint left = g_array_index(order, guint, i - 1), right = g_array_index(order, guint, i);
    const QsItem *left_item = qs_layout_item(layout, left);
    const QsItem *right_item = qs_layout_item(layout, right);

    if (left_item->first_row == right_item->first_row) {
      clearings[left].high = right_item->x - right_item->left;
      clearings[left].right_neighbor = right;
      clearings[right].low = left_item->x + left_item->left;
    }
  }
  return order;
}

/* A lane that passes a card, or ends beside it, enters it from the side if the way is clear. */
static gboolean
arrive_sideways(const QsLayout *layout, guint position, Clearing *clearings, Arrival *arrivals)
{
  const QsEdge *edge = qs_diagram_edge(layout->diagram, position);
  const QsItem *item = qs_layout_item(layout, edge->to);
  double half_width = qs_diagram_card(layout->diagram, edge->to)->box.width / 2;
  double x = approach_x(layout, position);
  Clearing *clearing = &clearings[edge->to];

  if (layout->lane_of_edge[position] == QS_NO_ITEM || item->above == QS_NO_ITEM ||
      qs_layout_edge_goes_up(layout, edge) || x == item->x || x <= clearing->low ||
      x >= clearing->high)
    return FALSE;
  arrivals[position] = (Arrival){item->x + copysign(half_width, x - item->x), TRUE};
  if (x > item->x && clearing->right_neighbor != QS_NO_CARD)
    clearings[clearing->right_neighbor].low = x;
  return TRUE;
}

/* @edges: those that end at one card. Their ports lie halfway between those that outputs use,
 * so two lines in one column never meet end to end. */
static void
assign_input_ports(QsLayout *layout, guint *edges, guint count, Clearing *clearings,
                   Arrival *arrivals)
{
  const QsItem *item = qs_layout_item(layout, qs_diagram_edge(layout->diagram, edges[0])->to);
  guint first = 0, end = count, middle;

  g_qsort_with_data(edges, (int)count, sizeof(guint), compare_approaches, layout);
  if (approach_x(layout, edges[0]) < item->x)
    first += arrive_sideways(layout, edges[0], clearings, arrivals);
  if (approach_x(layout, edges[count - 1]) > item->x)
    end -= arrive_sideways(layout, edges[count - 1], clearings, arrivals);

  middle = (first + end) / 2;
  for (guint i = first; i < end; i++)
    if (approach_x(layout, edges[i]) == item->x)
      middle = i;
  for (guint i = first; i < end; i++) {
    double steps = (double)i - middle;
    arrivals[edges[i]].x = item->x + QS_PORT_PITCH * (steps ? steps + copysign(0.5, steps) : 0);
  }
}

/* Returns: (transfer full): by edge */
static Arrival *
plan_arrivals(QsLayout *layout)
{
  const QsDiagram *diagram = layout->diagram;
  Arrival *arrivals = g_new0(Arrival, diagram->edges->len);
  g_autofree Clearing *clearings = g_new0(Clearing, diagram->cards->len);
  g_autoptr(GArray) order = find_clearings(layout, clearings);
  g_autofree guint *edges = g_new(guint, diagram->edges->len);
  g_autofree guint *ends = g_new0(guint, diagram->cards->len);
  g_autofree guint *counts = g_new0(guint, diagram->cards->len);

  for (guint i = 0; i < diagram->edges->len; i++) {
    edges[i] = i;
    ends[qs_diagram_edge(diagram, i)->to] = i + 1;
    counts[qs_diagram_edge(diagram, i)->to]++;
  }
  for (guint i = 0; i < order->len; i++) {
    guint card = g_array_index(order, guint, i);
    if (counts[card] > 0)
      assign_input_ports(layout, edges + ends[card] - counts[card], counts[card], clearings,
                         arrivals);
  }
  return arrivals;
}

static void
move_to_column(QsEdge *edge, double x, guint channel, GArray *jogs)
{
  QsPoint *last = &edge->points[edge->n_points - 1];
  Jog jog = {channel, edge->net, last + 1};

  if (last->x == x)
    return;
  last[1].x = last->x;
  last[2].x = x;
  edge->n_points += 2;
  g_array_append_val(jogs, jog);
}

/* Gives each edge its points, as yet without their y. */
static void
trace_edges(QsLayout *layout, const Arrival *arrivals, GArray *jogs)
{
  for (guint i = 0; i < layout->diagram->edges->len; i++) {
    QsEdge *edge = qs_diagram_edge(layout->diagram, i);

    edge->points[edge->n_points++].x = departure_x(layout, edge);
    move_to_column(edge, approach_x(layout, i), qs_layout_item(layout, edge->from)->first_row + 1,
                   jogs);
    if (arrivals[i].sideways)
      edge->points[edge->n_points++].x = approach_x(layout, i);
    else
      move_to_column(edge, arrivals[i].x, qs_layout_item(layout, edge->to)->first_row, jogs);
    edge->points[edge->n_points++].x = arrivals[i].x;
  }
}

static int
compare_jogs(gconstpointer a, gconstpointer b)
{
  const Jog *first = a, *second = b;

  if (first->channel != second->channel)
    return first->channel < second->channel ? -1 : 1;
  return (first->net > second->net) - (first->net < second->net);
}

/* Of two runs in one direction, the one that starts further along goes on top: then they do not
 * cross. */
static int
compare_runs(gconstpointer a, gconstpointer b)
{
  const Run *first = a, *second = b;
  gboolean first_goes_right = first->high > first->start;

  if (first_goes_right != (second->high > second->start))
    return first_goes_right ? 1 : -1;
  return first_goes_right ? compare_doubles(&second->start, &first->start)
                          : compare_doubles(&first->start, &second->start);
}

static GArray *
gather_runs(Jog *jogs, guint count)
{
  GArray *runs = g_array_new(FALSE, FALSE, sizeof(Run));

  for (guint i = 0; i < count; i++) {
    double start = jogs[i].ends[0].x, end = jogs[i].ends[1].x;
    Run *run;

    if (i == 0 || jogs[i].net != jogs[i - 1].net)
      g_array_append_vals(runs, &(Run){&jogs[i], 0, start, start, start}, 1);
    run = &g_array_index(runs, Run, runs->len - 1);
    run->n_jogs++;
    run->low = MIN(run->low, MIN(start, end));
    run->high = MAX(run->high, MAX(start, end));
  }
  g_array_sort(runs, compare_runs);
  return runs;
}

/* @jogs: those of one channel, by net. Returns: how many tracks they need */
static guint
assign_tracks(Jog *jogs, guint count)
{
  g_autoptr(GArray) runs = gather_runs(jogs, count);
  g_autoptr(GArray) stops = g_array_new(FALSE, FALSE, sizeof(double));
  g_autoptr(QsSkyline) depth = qs_skyline_new(2 * runs->len);

  for (guint i = 0; i < runs->len; i++) {
    g_array_append_val(stops, g_array_index(runs, Run, i).low);
    g_array_append_val(stops, g_array_index(runs, Run, i).high);
  }
  g_array_sort(stops, compare_doubles);
  for (guint i = 0; i < runs->len; i++) {
    const Run *run = &g_array_index(runs, Run, i);
    guint first = 0, last = 0, track;

    g_array_binary_search(stops, &run->low, compare_doubles, &first);
    g_array_binary_search(stops, &run->high, compare_doubles, &last);
    track = (guint)qs_skyline_highest(depth, first, last);
    qs_skyline_raise(depth, first, last, track + 1);
    for (guint jog = 0; jog < run->n_jogs; jog++)
      run->jogs[jog].track = track;
  }
  return (guint)qs_skyline_highest(depth, 0, stops->len - 1);
}

/* @jogs: those of the channel whose tracks start at @y. Returns: where they end */
static double
lay_tracks(Jog *jogs, guint count, double y)
{
  guint n_tracks = assign_tracks(jogs, count);

  for (guint i = 0; i < count; i++)
    jogs[i].ends[0].y = jogs[i].ends[1].y = y + TRACK_PITCH * jogs[i].track;
  return y + TRACK_PITCH * (n_tracks - 1);
}

static void
stack_rows(QsLayout *layout, GArray *jogs)
{
  double y = -ARROW_ROOM;
  guint end = 0;

  g_array_sort(jogs, compare_jogs);
  for (guint channel = 0; channel <= layout->n_rows; channel++) {
    guint first = end;

    while (end < jogs->len && g_array_index(jogs, Jog, end).channel == channel)
      end++;
    if (end > first)
      y = lay_tracks(&g_array_index(jogs, Jog, first), end - first, y);
    if (channel < layout->n_rows) {
      QsLayoutRow *row = &layout->rows[channel];
      row->y = y + ARROW_ROOM + row->room_above;
      y = row->y + row->height + CHANNEL_PADDING + QS_LABEL_PITCH * MAX(row->n_labels, 1) +
          row->room_below;
    }
  }
}

void
qs_layout_route(QsLayout *layout)
{
  const QsDiagram *diagram = layout->diagram;
  g_autoptr(GArray) jogs = g_array_new(FALSE, FALSE, sizeof(Jog));
  g_autofree Arrival *arrivals = NULL;

  assign_output_ports(layout);
  arrivals = plan_arrivals(layout);
  trace_edges(layout, arrivals, jogs);
  stack_rows(layout, jogs);

  for (guint i = 0; i < diagram->cards->len; i++) {
    QsRect *box = &qs_diagram_card(diagram, i)->box;
    const QsItem *item = qs_layout_item(layout, i);
    const QsLayoutRow *row = &layout->rows[item->first_row];

    box->x = item->x - box->width / 2;
    box->y = row->y + (row->height - box->height) / 2;
  }
  for (guint i = 0; i < diagram->edges->len; i++) {
    QsEdge *edge = qs_diagram_edge(diagram, i);
    QsRect from = qs_diagram_card(diagram, edge->from)->box;
    QsRect to = qs_diagram_card(diagram, edge->to)->box;
    QsPoint *last = &edge->points[edge->n_points - 1];

    edge->points[0].y = from.y + from.height;
    if (arrivals[i].sideways)
      last[-1].y = last->y = qs_rect_center(to).y;
    else
      last->y = to.y;
  }
}
