/* The character sets and their collation ids, as the information_schema of MariaDB 10.11 and MySQL 8.4
 * lists them. No id means one character set on MariaDB and another on MySQL. */
#include "proto/charset_table.h"

#include <stdlib.h>

static const CharsetOverride armscii8_overrides[] = {
    {0xa1, 0x2741, 0}, {0xa2, 0x00a7, 0}, {0xad, 0x055f, 0}, {0xfe, 0x2019, 0}, {0xff, 0x0027, 0}, {0},
};
static const CharsetOverride big5_overrides[] = {
    {0xa145, 0x2022, 0},  {0xa14e, 0xff64, 0},
    {0xa1c2, 0x203e, 0},  {0xa1e3, 0x223c, 0},
    {0xa1f2, 0x2641, 0},  {0xa1f3, 0x2609, 0},
    {0xa241, 0xff0f, 0},  {0xa242, 0xff3c, 0},
    {0xa244, 0x00a5, 0},  {0xa246, 0x00a2, 1},
    {0xc6a1, 0x30fe, 0},  {0xc6a2, 0x309d, 1},
    {0xc6a4, 0x3005, 0},  {0xc6a5, 0x3041, 82},
    {0xc6f8, 0x30a1, 6},  {0xc740, 0x30a8, 62},
    {0xc7a1, 0x30e7, 15}, {0xc7b1, 0x0414, 1},
    {0xc7b3, 0x0401, 0},  {0xc7b4, 0x0416, 6},
    {0xc7bb, 0x0423, 18}, {0xc7ce, 0x0451, 0},
    {0xc7cf, 0x0436, 25}, {0xc7e9, 0x2460, 9},
    {0xc7f3, 0x2474, 9},  {0},
};
static const CharsetOverride cp866_overrides[] = {{0xfc, 0x207f, 0}, {0xfd, 0x00b2, 0}, {0}};
static const CharsetOverride dec8_overrides[] = {{0xa0, 0x00a0, 0}, {0}};
static const CharsetOverride gb18030_overrides[] = {
    {0xa6d9, 0xe78d, 6},
    {0xa6ec, 0xe794, 1},
    {0xa6f3, 0xe796, 0},
    {0xfe51, 0xe816, 2},
    {0xfe59, 0xe81e, 0},
    {0xfe61, 0xe826, 0},
    {0xfe66, 0xe82b, 1},
    {0xfe6c, 0xe831, 1},
    {0xfe76, 0xe83b, 0},
    {0xfe7e, 0xe843, 0},
    {0xfe90, 0xe854, 1},
    {0xfea0, 0xe864, 0},
    {0x82359037, 0x9fb4, 2},
    {0x82359130, 0x9fb7, 4},
    {0x84318236, 0xfe10, 3},
    {0x84318330, 0xfe14, 5},
    {0},
};
static const CharsetOverride geostd8_overrides[] = {{0x80, 0x20ac, 0}, {0xfd, 0x2116, 0}, {0}};
static const CharsetOverride greek_overrides[] = {{0xa1, 0x02bd, 0}, {0xa2, 0x02bc, 0}, {0}};
static const CharsetOverride hebrew_overrides[] = {{0xaf, 0x203e, 0}, {0}};
static const CharsetOverride keybcs2_overrides[] = {
    {0x80, 0x010c, 0}, {0x83, 0x010f, 0}, {0x85, 0x010e, 0}, {0x86, 0x0164, 0},
    {0x87, 0x010d, 0}, {0x88, 0x011b, 0}, {0x89, 0x011a, 0}, {0x8a, 0x0139, 0},
    {0x8b, 0x00cd, 0}, {0x8c, 0x013e, 0}, {0x8d, 0x013a, 0}, {0x8f, 0x00c1, 0},
    {0x91, 0x017e, 0}, {0x92, 0x017d, 0}, {0x95, 0x00d3, 0}, {0x96, 0x016f, 0},
    {0x97, 0x00da, 0}, {0x98, 0x00fd, 0}, {0x9b, 0x0160, 0}, {0x9c, 0x013d, 0},
    {0x9d, 0x00dd, 0}, {0x9e, 0x0158, 0}, {0x9f, 0x0165, 0}, {0xa4, 0x0148, 0},
    {0xa5, 0x0147, 0}, {0xa6, 0x016e, 0}, {0xa7, 0x00d4, 0}, {0xa8, 0x0161, 0},
    {0xa9, 0x0159, 0}, {0xaa, 0x0155, 0}, {0xab, 0x0154, 0}, {0},
};
static const CharsetOverride koi8u_overrides[] = {{0x95, 0x2022, 0}, {0}};
static const CharsetOverride latin1_overrides[] = {
    {0x81, 0x0081, 0}, {0x8d, 0x008d, 0}, {0x8f, 0x008f, 0}, {0x90, 0x0090, 0}, {0x9d, 0x009d, 0}, {0},
};
static const CharsetOverride macroman_overrides[] = {{0xc6, 0x2206, 0}, {0xf0, 0xf8ff, 0}, {0}};
static const CharsetOverride sjis_overrides[] = {
    {0x5c, 0x005c, 0}, {0x7e, 0x007e, 0}, {0x815f, 0x005c, 0}, {0}};
static const CharsetOverride swe7_overrides[] = {
    {0x24, 0x0024, 0}, {0x40, 0x00c9, 0}, {0x5e, 0x00dc, 0}, {0x60, 0x00e9, 0}, {0x7e, 0x00fc, 0}, {0},
};
static const CharsetOverride tis620_overrides[] = {{0x80, 0x0080, 31}, {0}};
static const CharsetOverride ujis_overrides[] = {
    {0xa1c0, 0x005c, 0},
    {0xf5a1, 0xe000, 93},
    {0xf6a1, 0xe05e, 93},
    {0xf7a1, 0xe0bc, 93},
    {0xf8a1, 0xe11a, 93},
    {0xf9a1, 0xe178, 93},
    {0xfaa1, 0xe1d6, 93},
    {0xfba1, 0xe234, 93},
    {0xfca1, 0xe292, 93},
    {0xfda1, 0xe2f0, 93},
    {0xfea1, 0xe34e, 93},
    {0x8fa2b7, 0x007e, 0},
    {0x8ff5a1, 0xe3ac, 93},
    {0x8ff6a1, 0xe40a, 93},
    {0x8ff7a1, 0xe468, 93},
    {0x8ff8a1, 0xe4c6, 93},
    {0x8ff9a1, 0xe524, 93},
    {0x8ffaa1, 0xe582, 93},
    {0x8ffba1, 0xe5e0, 93},
    {0x8ffca1, 0xe63e, 93},
    {0x8ffda1, 0xe69c, 93},
    {0x8ffea1, 0xe6fa, 93},
    {0},
};

static const Charset armscii8 = {"armscii8", "ARMSCII-8", SHAPE_ONE_BYTE, armscii8_overrides};
static const Charset ascii = {"ascii", "ASCII", SHAPE_ONE_BYTE, NULL};
static const Charset big5 = {"big5", "BIG5", SHAPE_DOUBLE_BYTE, big5_overrides};
static const Charset binary = {"binary", NULL, SHAPE_ONE_BYTE, NULL};
static const Charset cp1250 = {"cp1250", "CP1250", SHAPE_ONE_BYTE, NULL};
static const Charset cp1251 = {"cp1251", "CP1251", SHAPE_ONE_BYTE, NULL};
static const Charset cp1256 = {"cp1256", "CP1256", SHAPE_ONE_BYTE, NULL};
static const Charset cp1257 = {"cp1257", "CP1257", SHAPE_ONE_BYTE, NULL};
static const Charset cp850 = {"cp850", "CP850", SHAPE_ONE_BYTE, NULL};
static const Charset cp852 = {"cp852", "CP852", SHAPE_ONE_BYTE, NULL};
static const Charset cp866 = {"cp866", "CP866", SHAPE_ONE_BYTE, cp866_overrides};
static const Charset cp932 = {"cp932", "CP932", SHAPE_SHIFT_JIS, NULL};
static const Charset dec8 = {"dec8", "DEC-MCS", SHAPE_ONE_BYTE, dec8_overrides};
static const Charset eucjpms = {"eucjpms", "EUC-JP-MS", SHAPE_EUC_JP, NULL};
static const Charset euckr = {"euckr", "CP949", SHAPE_DOUBLE_BYTE, NULL};
static const Charset gb18030 = {"gb18030", "GB18030", SHAPE_GB18030, gb18030_overrides};
static const Charset gb2312 = {"gb2312", "GB2312", SHAPE_DOUBLE_BYTE, NULL};
static const Charset gbk = {"gbk", "GBK", SHAPE_DOUBLE_BYTE, NULL};
static const Charset geostd8 = {"geostd8", "GEORGIAN-PS", SHAPE_ONE_BYTE, geostd8_overrides};
static const Charset greek = {"greek", "ISO-8859-7", SHAPE_ONE_BYTE, greek_overrides};
static const Charset hebrew = {"hebrew", "ISO-8859-8", SHAPE_ONE_BYTE, hebrew_overrides};
static const Charset hp8 = {"hp8", "HP-ROMAN8", SHAPE_ONE_BYTE, NULL};
static const Charset keybcs2 = {"keybcs2", "CP437", SHAPE_ONE_BYTE, keybcs2_overrides};
static const Charset koi8r = {"koi8r", "KOI8-R", SHAPE_ONE_BYTE, NULL};
static const Charset koi8u = {"koi8u", "KOI8-U", SHAPE_ONE_BYTE, koi8u_overrides};
static const Charset latin1 = {"latin1", "CP1252", SHAPE_ONE_BYTE, latin1_overrides};
static const Charset latin2 = {"latin2", "ISO-8859-2", SHAPE_ONE_BYTE, NULL};
static const Charset latin5 = {"latin5", "ISO-8859-9", SHAPE_ONE_BYTE, NULL};
static const Charset latin7 = {"latin7", "ISO-8859-13", SHAPE_ONE_BYTE, NULL};
static const Charset macce = {"macce", "MAC-CENTRALEUROPE", SHAPE_ONE_BYTE, NULL};
static const Charset macroman = {"macroman", "MACINTOSH", SHAPE_ONE_BYTE, macroman_overrides};
static const Charset sjis = {"sjis", "SJIS", SHAPE_SHIFT_JIS, sjis_overrides};
static const Charset swe7 = {"swe7", "SEN_850200_B", SHAPE_ONE_BYTE, swe7_overrides};
static const Charset tis620 = {"tis620", "TIS-620", SHAPE_ONE_BYTE, tis620_overrides};
static const Charset ucs2 = {"ucs2", "UCS-2BE", SHAPE_UCS2, NULL};
static const Charset ujis = {"ujis", "EUC-JP", SHAPE_EUC_JP, ujis_overrides};
static const Charset utf16 = {"utf16", "UTF-16BE", SHAPE_UTF16, NULL};
static const Charset utf16le = {"utf16le", "UTF-16LE", SHAPE_UTF16LE, NULL};
static const Charset utf32 = {"utf32", "UTF-32BE", SHAPE_UTF32, NULL};
static const Charset utf8mb3 = {"utf8mb3", NULL, SHAPE_UTF8MB3, NULL};
static const Charset utf8mb4 = {"utf8mb4", NULL, SHAPE_UTF8MB4, NULL};

typedef struct {
    uint16_t first_id;
    uint16_t last_id;
    const Charset *charset;
} CollationRange;

/* Sorted. MariaDB's NO PAD collations start at 1025, and its uca1400 ones at 2048. */
static const CollationRange collations[] = {
    {1, 1, &big5},           {2, 2, &latin2},         {3, 3, &dec8},
    {4, 4, &cp850},          {5, 5, &latin1},         {6, 6, &hp8},
    {7, 7, &koi8r},          {8, 8, &latin1},         {9, 9, &latin2},
    {10, 10, &swe7},         {11, 11, &ascii},        {12, 12, &ujis},
    {13, 13, &sjis},         {14, 14, &cp1251},       {15, 15, &latin1},
    {16, 16, &hebrew},       {18, 18, &tis620},       {19, 19, &euckr},
    {20, 20, &latin7},       {21, 21, &latin2},       {22, 22, &koi8u},
    {23, 23, &cp1251},       {24, 24, &gb2312},       {25, 25, &greek},
    {26, 26, &cp1250},       {27, 27, &latin2},       {28, 28, &gbk},
    {29, 29, &cp1257},       {30, 30, &latin5},       {31, 31, &latin1},
    {32, 32, &armscii8},     {33, 33, &utf8mb3},      {34, 34, &cp1250},
    {35, 35, &ucs2},         {36, 36, &cp866},        {37, 37, &keybcs2},
    {38, 38, &macce},        {39, 39, &macroman},     {40, 40, &cp852},
    {41, 42, &latin7},       {43, 43, &macce},        {44, 44, &cp1250},
    {45, 46, &utf8mb4},      {47, 49, &latin1},       {50, 52, &cp1251},
    {53, 53, &macroman},     {54, 55, &utf16},        {56, 56, &utf16le},
    {57, 57, &cp1256},       {58, 59, &cp1257},       {60, 61, &utf32},
    {62, 62, &utf16le},      {63, 63, &binary},       {64, 64, &armscii8},
    {65, 65, &ascii},        {66, 66, &cp1250},       {67, 67, &cp1256},
    {68, 68, &cp866},        {69, 69, &dec8},         {70, 70, &greek},
    {71, 71, &hebrew},       {72, 72, &hp8},          {73, 73, &keybcs2},
    {74, 74, &koi8r},        {75, 75, &koi8u},        {76, 76, &utf8mb3},
    {77, 77, &latin2},       {78, 78, &latin5},       {79, 79, &latin7},
    {80, 80, &cp850},        {81, 81, &cp852},        {82, 82, &swe7},
    {83, 83, &utf8mb3},      {84, 84, &big5},         {85, 85, &euckr},
    {86, 86, &gb2312},       {87, 87, &gbk},          {88, 88, &sjis},
    {89, 89, &tis620},       {90, 90, &ucs2},         {91, 91, &ujis},
    {92, 93, &geostd8},      {94, 94, &latin1},       {95, 96, &cp932},
    {97, 98, &eucjpms},      {99, 99, &cp1250},       {101, 124, &utf16},
    {128, 151, &ucs2},       {159, 159, &ucs2},       {160, 183, &utf32},
    {192, 215, &utf8mb3},    {223, 223, &utf8mb3},    {224, 247, &utf8mb4},
    {248, 250, &gb18030},    {255, 271, &utf8mb4},    {273, 275, &utf8mb4},
    {277, 294, &utf8mb4},    {296, 298, &utf8mb4},    {300, 300, &utf8mb4},
    {303, 323, &utf8mb4},    {576, 578, &utf8mb3},    {608, 610, &utf8mb4},
    {640, 642, &ucs2},       {672, 674, &utf16},      {736, 738, &utf32},
    {1025, 1025, &big5},     {1027, 1027, &dec8},     {1028, 1028, &cp850},
    {1030, 1030, &hp8},      {1031, 1031, &koi8r},    {1032, 1032, &latin1},
    {1033, 1033, &latin2},   {1034, 1034, &swe7},     {1035, 1035, &ascii},
    {1036, 1036, &ujis},     {1037, 1037, &sjis},     {1040, 1040, &hebrew},
    {1042, 1042, &tis620},   {1043, 1043, &euckr},    {1046, 1046, &koi8u},
    {1048, 1048, &gb2312},   {1049, 1049, &greek},    {1050, 1050, &cp1250},
    {1052, 1052, &gbk},      {1054, 1054, &latin5},   {1056, 1056, &armscii8},
    {1057, 1057, &utf8mb3},  {1059, 1059, &ucs2},     {1060, 1060, &cp866},
    {1061, 1061, &keybcs2},  {1062, 1062, &macce},    {1063, 1063, &macroman},
    {1064, 1064, &cp852},    {1065, 1065, &latin7},   {1067, 1067, &macce},
    {1069, 1070, &utf8mb4},  {1071, 1071, &latin1},   {1074, 1075, &cp1251},
    {1077, 1077, &macroman}, {1078, 1079, &utf16},    {1080, 1080, &utf16le},
    {1081, 1081, &cp1256},   {1082, 1083, &cp1257},   {1084, 1085, &utf32},
    {1086, 1086, &utf16le},  {1088, 1088, &armscii8}, {1089, 1089, &ascii},
    {1090, 1090, &cp1250},   {1091, 1091, &cp1256},   {1092, 1092, &cp866},
    {1093, 1093, &dec8},     {1094, 1094, &greek},    {1095, 1095, &hebrew},
    {1096, 1096, &hp8},      {1097, 1097, &keybcs2},  {1098, 1098, &koi8r},
    {1099, 1099, &koi8u},    {1101, 1101, &latin2},   {1102, 1102, &latin5},
    {1103, 1103, &latin7},   {1104, 1104, &cp850},    {1105, 1105, &cp852},
    {1106, 1106, &swe7},     {1107, 1107, &utf8mb3},  {1108, 1108, &big5},
    {1109, 1109, &euckr},    {1110, 1110, &gb2312},   {1111, 1111, &gbk},
    {1112, 1112, &sjis},     {1113, 1113, &tis620},   {1114, 1114, &ucs2},
    {1115, 1115, &ujis},     {1116, 1117, &geostd8},  {1119, 1120, &cp932},
    {1121, 1122, &eucjpms},  {1125, 1125, &utf16},    {1147, 1147, &utf16},
    {1152, 1152, &ucs2},     {1174, 1174, &ucs2},     {1184, 1184, &utf32},
    {1206, 1206, &utf32},    {1216, 1216, &utf8mb3},  {1238, 1238, &utf8mb3},
    {1248, 1248, &utf8mb4},  {1270, 1270, &utf8mb4},  {2048, 2215, &utf8mb3},
    {2232, 2247, &utf8mb3},  {2304, 2471, &utf8mb4},  {2488, 2503, &utf8mb4},
    {2560, 2727, &ucs2},     {2744, 2759, &ucs2},     {2816, 2983, &utf16},
    {3000, 3015, &utf16},    {3072, 3239, &utf32},    {3256, 3271, &utf32},
};

static int compare_id_to_range(const void *key, const void *element) {
    uint32_t id = *(const uint32_t *)key;
    const CollationRange *range = element;
    if (id < range->first_id)
        return -1;
    return id > range->last_id;
}

const Charset *charset_of_collation(uint32_t collation_id) {
    const CollationRange *range =
        bsearch(&collation_id, collations, G_N_ELEMENTS(collations), sizeof *collations, compare_id_to_range);
    return range != NULL ? range->charset : NULL;
}
