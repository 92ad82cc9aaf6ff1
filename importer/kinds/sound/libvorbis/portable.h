/* Comes before each of libvorbis's files, and takes out all that differs between machines. */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#ifdef _WIN32
#include <malloc.h>
#endif
#ifndef alloca
#define alloca __builtin_alloca
#endif

/* The plain code, which every processor has. */
#undef __SSE__
#undef __SSE2__
#undef __SSE3__

/* Rust's libm, from src/vorbis.rs. */
double lodestone_acos(double), lodestone_atan(double), lodestone_cos(double), lodestone_exp(double),
    lodestone_log(double), lodestone_pow(double, double), lodestone_sin(double);
#define acos lodestone_acos
#define atan lodestone_atan
#define cos lodestone_cos
#define exp lodestone_exp
#define log lodestone_log
#define pow lodestone_pow
#define sin lodestone_sin

/* In place of libvorbis's os.h, which rounds halves up on Windows and to even elsewhere. */
#define _OS_H
#include "misc.h"
#define STIN static inline
#undef M_PI
#define M_PI 3.14159265358979323846
#undef min
#undef max
#define min(a, b) ((a) > (b) ? (b) : (a))
#define max(a, b) ((a) < (b) ? (b) : (a))
