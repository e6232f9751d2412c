# NVIDIA RTX PRO 6000 Blackwell Server Edition.
# Peaks are dense, at the 2,430 MHz that the card reports, from NVIDIA's aiconfigurator at 095f58a51.
architecture: blackwell-rtx
memory: 102641958912 B
memory_bandwidth: 1597 GB/s  # From LLMServingSim at 5daddb2.
peak_flops:
  bf16: 467.8 TFLOP/s
  fp16: 467.8 TFLOP/s
  fp32: 117 TFLOP/s
  fp8: 935.6 TFLOP/s
  fp4: 1871.2 TFLOP/s
units: 188  # SMs.
