/* Preloaded into a process, this makes an x86 CPU look like one from before AVX-512 and VNNI, so
 * that ONNX Runtime picks its AVX2 kernels. Linux turns each CPUID instruction into a SIGSEGV, and
 * the handler answers in its place. For tests and benchmarks only.
 *
 * Built with KEEPS_AVX_VNNI, it leaves that one feature, as on a laptop's CPU without AVX-512. */
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define EXTENDED_FEATURES_LEAF 7
/* What Haswell and Broadwell have in that leaf. All else there is later, and is withheld. */
#define OLD_FEATURES (bit_FSGSBASE | bit_BMI | bit_AVX2 | bit_BMI2 | bit_RDSEED | bit_ADX)
#ifdef KEEPS_AVX_VNNI
#define LATER_FEATURES (1U << 4)
#else
#define LATER_FEATURES 0U
#endif

static const unsigned char cpuid_opcode[] = {0x0f, 0xa2};

typedef struct {
  unsigned eax, ebx, ecx, edx;
} Answer;

/* It holds for the calling thread, and for those that it starts. */
static bool
trap_cpuid(bool traps)
{
  return syscall(SYS_arch_prctl, ARCH_SET_CPUID, !traps) == 0;
}

static Answer
ask_older_cpu(unsigned leaf, unsigned subleaf)
{
  Answer real;

  trap_cpuid(false);
  __cpuid_count(leaf, subleaf, real.eax, real.ebx, real.ecx, real.edx);
  trap_cpuid(true);
  if (leaf != EXTENDED_FEATURES_LEAF)
    return real;
  return subleaf == 0 ? (Answer){LATER_FEATURES ? 1 : 0, real.ebx & OLD_FEATURES}
                      : (Answer){subleaf == 1 ? real.eax & LATER_FEATURES : 0};
}

static void
emulate_cpuid(int number, siginfo_t *cause, void *context)
{
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const void *instruction;

  memcpy(&instruction, &registers[REG_RIP], sizeof instruction);
  /* A real fault happens again on return, and then ends the process. */
  if (cause->si_code != SI_KERNEL || memcmp(instruction, cpuid_opcode, sizeof cpuid_opcode) != 0) {
    signal(number, SIG_DFL);
    return;
  }

  Answer answer = ask_older_cpu((unsigned)registers[REG_RAX], (unsigned)registers[REG_RCX]);
  registers[REG_RAX] = answer.eax;
  registers[REG_RBX] = answer.ebx;
  registers[REG_RCX] = answer.ecx;
  registers[REG_RDX] = answer.edx;
  registers[REG_RIP] += sizeof cpuid_opcode;
}

__attribute__((constructor)) static void
hide_features(void)
{
  const struct sigaction action = {.sa_sigaction = emulate_cpuid, .sa_flags = SA_SIGINFO};

  if (sigaction(SIGSEGV, &action, NULL) != 0 || !trap_cpuid(true)) {
    perror("CPUID cannot be trapped");
    _exit(1);
  }
}
