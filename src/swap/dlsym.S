/* dlsym, interposed. The C library works out what RTLD_NEXT and RTLD_DEFAULT mean from its return
 * address, so it must be entered by a jump, with the program's own return address in place. C cannot
 * promise that. lookup_choose_dlsym says where to jump. */

    .text
    .globl dlsym
    .type dlsym, %function
    .hidden lookup_choose_dlsym
    .p2align 4
dlsym:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    sub $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov %rdi, 0(%rsp)
    mov %rsi, 8(%rsp)
    call lookup_choose_dlsym
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp *%rax
#elif defined(__aarch64__)
    hint #34 /* bti c */
    stp x29, x30, [sp, #-32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    stp x0, x1, [sp, #16]
    bl lookup_choose_dlsym
    mov x16, x0 /* a jump through x16 may land on a function's `bti c` */
    ldp x0, x1, [sp, #16]
    ldp x29, x30, [sp], #32
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    br x16
#else
#error "the swap needs a dlsym trampoline for this processor"
#endif
    .cfi_endproc
    .size dlsym, . - dlsym

    .section .note.GNU-stack, "", %progbits
