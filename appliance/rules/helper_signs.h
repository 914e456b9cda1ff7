/* What the text of a DDL gives away about the tool that sent it. */
#pragma once

#include "proto/message.h"

/* gh-ost puts its name in a comment after the first word. */
bool sign_of_gh_ost(const Pb__Ddl *ddl);
/* A CREATE TABLE that is the output of SHOW CREATE TABLE under another name, with its database. */
bool sign_of_pt_create(const Pb__Ddl *ddl);
/* It creates or drops one of the triggers that fill a shadow table. */
bool sign_of_pt_trigger(const Pb__Ddl *ddl);
/* The DROP TABLE with which --alter-foreign-keys-method=drop_swap makes room for the shadow. */
bool sign_of_pt_drop_swap(const Pb__Ddl *ddl);
/* An ALTER that adds a column whose values depend on when, or in which order, the rows are copied. */
bool sign_of_copy_values(const Pb__Ddl *ddl);
