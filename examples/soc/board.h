// What soc.v gives the firmware.

#include "kem.h"

#define KEM_BASE ((volatile uint32_t *)0x80000000)
// The driver moves whole words of a buffer that is aligned.
#define ALIGNED __attribute__((aligned(4)))

void print(const char *text);
void print_number(uint32_t number);
uint32_t cycles(void);
// Sleeps until the core's `irq` is high.
void await_interrupt(void);
// The same bytes after each reset, as this board has no noise source. Never use it for real keys.
int insecure_random(void *user, uint8_t *bytes, size_t size);
