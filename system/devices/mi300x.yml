# AMD Instinct MI300X.
memory: 192 GiB
memory_bandwidth: 5300 GB/s
peak_flops:
  bf16: 1300 TFLOP/s
  fp16: 1300 TFLOP/s
  tf32: 653.7 TFLOP/s
  fp32: 163.4 TFLOP/s
  fp8: 2610 TFLOP/s
  int8: 2600 TFLOP/s
efficiency: {matmul: 0.38, attention: 0.2, convolution: 0.3, memory: 0.6, narrow: 0.88}
units: 304
matmul_ramp: 256
attention_ramp: 512
communication_share: 0.16
launch_time: 4 us
communication_launch_time: 10 us
