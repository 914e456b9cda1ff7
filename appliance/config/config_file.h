#pragma once

#include "appliance/config/tree.h"

/* The tree of the YAML file that `source` names. It imports no `@file`. */
Node *config_file_read_yaml(TreeSource *source, GError **error);
