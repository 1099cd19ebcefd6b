#include "board.h"

#define SERIAL (*(volatile uint32_t *)0x80001000)
#define LEDS_AND_CYCLES (*(volatile uint32_t *)0x80001004)
#define EXTERNAL_INTERRUPT 0x800

int main(void);
extern uint32_t bss_start[], bss_end[];

// The first LED is the end, and the second success.
__attribute__((used)) static void run(void) {
  int failed;
  for (volatile uint32_t *word = bss_start; word < bss_end;) *word++ = 0;
  failed = main();
  while (SERIAL) continue;
  LEDS_AND_CYCLES = failed ? 1 : 3;
  for (;;) continue;
}

__asm__(".pushsection .start, \"ax\"\n.globl start\nstart: la sp, stack_top\nj run\n.popsection");

void print(const char *text) {
  while (*text)
    if (!SERIAL) SERIAL = (uint8_t)*text++;
}

void print_number(uint32_t number) {
  char digit[] = {(char)('0' + number % 10), 0};
  if (number >= 10) print_number(number / 10);
  print(digit);
}

uint32_t cycles(void) { return LEDS_AND_CYCLES; }

// Interrupts stay off, so no handler is needed. 0xBC0 is VexRiscv's mask of the lines.
void await_interrupt(void) {
  uint32_t pending;
  __asm__ volatile("csrw 0xBC0, %0" : : "r"(1));
  do __asm__ volatile("wfi\ncsrr %0, mip" : "=r"(pending));
  while (!(pending & EXTERNAL_INTERRUPT));
}

int insecure_random(void *user, uint8_t *bytes, size_t size) {
  static uint32_t state = 1;
  (void)user;
  while (size--) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    *bytes++ = (uint8_t)state;
  }
  return 0;
}

// The compiler may call these two even where the source does not.
void *memset(void *to, int value, size_t size) {
  for (volatile uint8_t *p = to; size--;) *p++ = (uint8_t)value;
  return to;
}

void *memcpy(void *to, const void *from, size_t size) {
  while (size--) ((volatile uint8_t *)to)[size] = ((const uint8_t *)from)[size];
  return to;
}
