/* The few words on a node's card, besides its operator. Each returns: (transfer full) */
#pragma once

#include "core/graph/graph.h"

/* "layer2.1/conv1" of "/layer2/layer2.1/conv1/Conv": as much of the end as fits; printable. */
char *qs_caption_name(const QsNode *node);

/* What sets it apart from others with its operator: "3×3", "Y = 2", or nothing. */
char *qs_caption_detail(const QsNode *node);

/* Its first constant that is a single number, or nothing. */
char *qs_caption_number(const QsNode *node);
