# One GPU of an NVIDIA GB200.
memory: 186 GiB
memory_bandwidth: 8000 GB/s
peak_flops:
  bf16: 2500 TFLOP/s
  fp16: 2500 TFLOP/s
  tf32: 1250 TFLOP/s
  fp32: 80 TFLOP/s
  fp8: 5000 TFLOP/s
  int8: 5000 TFLOP/s
  fp4: 10000 TFLOP/s
efficiency: {matmul: 0.72, attention: 0.45, convolution: 0.55, memory: 0.8, narrow: 0.75}
units: 148
matmul_ramp: 256
attention_ramp: 512
launch_time: 3 us
communication_launch_time: 9 us
