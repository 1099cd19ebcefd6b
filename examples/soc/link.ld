SECTIONS {
  . = 0;
  .text : { *(.start) *(.text*) *(.rodata*) *(.srodata*) }
  .data : { *(.data*) *(.sdata*) }
  .bss ALIGN(4) : { bss_start = .; *(.sbss*) *(.bss*) bss_end = .; }
  ASSERT(. + 2048 <= stack_top, "the firmware and its stack do not fit the RAM")
}
