/* Turns the values of a column into UTF-8, without allocating. Any thread may use any decoder. */
#pragma once

#include "proto/buffer.h"
#include "proto/charset.h"

typedef struct CharsetDecoder CharsetDecoder;

/* It lives as long as the process. */
const CharsetDecoder *charset_decoder(const Charset *charset);

/* Appends the text, with U+FFFD for each byte or sequence that is no character. False if there was one. */
bool charset_decode(const CharsetDecoder *decoder, Slice text, Buffer *out);
