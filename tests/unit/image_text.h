/* A row's image as text, to compare in one piece. */
#pragma once

#include "proto/buffer.h"

/* With a bar between the cells, and a u after each unsigned number. */
void add_image_text(Slice image, Buffer *out);
