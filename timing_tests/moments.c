// Adds up the powers 1 to POWERS of samples of the type SAMPLE. The compiler is given both.

#include <stdint.h>

// A tile's sums stay in the first cache, and are loaded once for each group of rows.
enum { TILE = 2048 / POWERS, GROUP = 8 };

static inline __attribute__((always_inline)) void
add_group(const SAMPLE *restrict rows, int count, int64_t stride, int64_t points,
          const double *restrict scale, const double *restrict origin,
          double sums[restrict POWERS][TILE]) {
  for (int64_t point = 0; point < points; point++) {
    double group[POWERS] = {0};
#pragma GCC unroll 8
    for (int row = 0; row < count; row++) {
      double sample = rows[row * stride + point];
      // Only doubles can be so large or small that their powers need a scale.
      double offset = _Generic(*rows, double: sample * scale[point], default: sample) - origin[point];
      double power = offset;
#pragma GCC unroll 8
      for (int k = 0; k < POWERS; k++, power *= offset) group[k] += power;
    }
#pragma GCC unroll 8
    for (int k = 0; k < POWERS; k++) sums[k][point] += group[k];
  }
}

// Takes the points from `first` up to `end` of `count` rows, which are `stride` samples apart.
#ifdef _WIN32
__declspec(dllexport)
#endif
void add_powers(const SAMPLE *rows, int64_t count, int64_t stride, int64_t first, int64_t end,
                int64_t points, const double *scale, const double *origin, double *sums) {
  for (; first < end; first += TILE) {
    int64_t width = end - first < TILE ? end - first : TILE, row = 0;
    double tile[POWERS][TILE] = {{0}};
    for (; row + GROUP <= count; row += GROUP)
      add_group(rows + row * stride + first, GROUP, stride, width, scale + first, origin + first, tile);
    for (; row < count; row++)
      add_group(rows + row * stride + first, 1, stride, width, scale + first, origin + first, tile);
    for (int k = 0; k < POWERS; k++)
      for (int64_t point = 0; point < width; point++) sums[k * points + first + point] += tile[k][point];
  }
}
