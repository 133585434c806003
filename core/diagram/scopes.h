/* Name scopes: "/layer2/layer2.1" of "/layer2/layer2.1/conv1/Conv". Private to the diagram. */
#pragma once

#include "core/diagram/diagram.h"

/* Fills in the scopes, and gives each card the innermost one that it is in. */
void qs_diagram_find_scopes(QsDiagram *diagram);

/* Puts one card in the place of each scope whose path is in @paths, which is NULL-terminated. */
void qs_diagram_collapse(QsDiagram *diagram, const char *const *paths);
