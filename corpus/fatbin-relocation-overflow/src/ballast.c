// Stands for an object with 16 MiB of device code: one fatbin with one entry of padding.
__asm__(".section .nv_fatbin, \"a\"\n"
        ".balign 8\n"
        ".long 0xba55ed50; .short 1, 16; .quad 64 + (1 << 24)\n"
        ".short 8, 0x101; .long 64; .quad 1 << 24; .long 0, 0; .short 64, 1; .long 80, 0, 0\n"
        ".quad 0x10011, 1, 0\n"
        ".skip 1 << 24\n");
