/* Lets only a few threads read from one source at a time, in the order in which they came. */
#pragma once

typedef struct Turns Turns;
typedef struct TurnLine TurnLine;

Turns *turns_new(unsigned at_once);

/* Blocks until it is the caller's turn at that source. Give the result to turn_end. */
TurnLine *turn_await(Turns *turns, const char *source_uri);
void turn_end(TurnLine *line);
