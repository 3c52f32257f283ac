# Open MPI's options are variables here, because those merge by name and launcherArgs does not.
definitions:
  - &efa {notIn: [ib, roce, tcpxo]} # also where a recipe names no fabric
  - &collectives {in: [nccl-all-reduce, nccl-all-gather, nccl-alltoall]}

fragments:
  - name: aws-efa
    description: Sends NCCL's traffic through the Elastic Fabric Adapter.
    when: {platform: aws, fabric: *efa}
    settings:
      nicResource: vpc.amazonaws.com/efa
      env: {NCCL_DEBUG: INFO, FI_PROVIDER: efa, FI_EFA_USE_DEVICE_RDMA: 1}
      searchPaths: {PATH: [/opt/amazon/efa/bin]}

  - name: aws-efa-32
    description: The 32 adapters of a p5 instance.
    when:
      platform: aws
      gpu: {notIn: [gb200, gb300]}
      fabric: *efa
    settings:
      nicsPerNode: 32
      env: {NCCL_SOCKET_IFNAME: eth0}

  - name: aws-b300
    description: The 16 adapters of a p6-b300 instance.
    when: {platform: aws, gpu: b300, fabric: *efa}
    settings: {nicsPerNode: 16}

  - name: aws-rtxpro6000
    description: The four adapters of a g7e.48xlarge instance, whose GPUs have no NVLink.
    when: {platform: aws, gpu: rtxpro6000, fabric: *efa}
    settings:
      nicsPerNode: 4
      env: {FI_EFA_FORK_SAFE: 1, NCCL_NET_PLUGIN: ofi, NCCL_NVLS_ENABLE: 0}

  - name: aws-gb200
    description: Four adapters a tray, and the huge pages that they need.
    when: {platform: aws, gpu: gb200, fabric: *efa}
    settings:
      nicsPerNode: 4
      resources:
        requests: {hugepages-2Mi: 10256Mi, memory: 800Gi}
        limits: {hugepages-2Mi: 10256Mi, memory: 800Gi}
      env: {FI_EFA_FORK_SAFE: 1}

  - name: aws-gb300
    description: Two adapters a tray, or one where most trays have only one attached.
    when: {platform: aws, gpu: gb300, fabric: *efa}
    settings:
      nicsPerNode: 2
      detectNIC: true
      env: {FI_EFA_FORK_SAFE: 1}

  - name: aws-nvl72-mpi
    description: Keeps MPI's own traffic on TCP, and finds the EFA libraries.
    when:
      platform: aws
      gpu: {in: [gb200, gb300]}
      fabric: *efa
      launcher: mpi
    settings:
      env:
        OMPI_MCA_pml: ^cm,ucx
        OMPI_MCA_btl: tcp,self
        OMPI_MCA_btl_tcp_if_exclude: lo,docker0,veth_def_agent
      searchPaths:
        LD_LIBRARY_PATH:
          - /opt/amazon/openmpi/lib
          - /opt/nccl/build/lib
          - /opt/amazon/efa/lib
          - /opt/aws-ofi-nccl/install/lib
          - /usr/local/nvidia/lib
          - /opt/amazon/ofi-nccl/lib/aarch64-linux-gnu

  - name: aws-gb300-roce
    description: Claims eight RoCE devices through DRA, and turns the EFA plugins off.
    when: {platform: aws, gpu: gb300, fabric: roce}
    settings:
      nicClass: roce.networking.k8s.aws
      nicsPerNode: 8
      env:
        NCCL_DEBUG: INFO
        NCCL_DEBUG_SUBSYS: NET,INIT
        NCCL_SOCKET_IFNAME: eth0
        NCCL_IB_GID_INDEX: 3
        NCCL_NVLS_ENABLE: 1
        NCCL_NET_GDR_C2C: 1
        NCCL_NET_PLUGIN: none
        NCCL_TUNER_PLUGIN: none

  - name: aws-gb300-roce-mpi
    description: Keeps MPI's own traffic on TCP over eth0.
    when: {platform: aws, gpu: gb300, fabric: roce, launcher: mpi}
    settings:
      env:
        OMPI_MCA_pml: ob1
        OMPI_MCA_btl: tcp,self
        OMPI_MCA_oob: tcp
        OMPI_MCA_btl_tcp_if_include: eth0
        OMPI_MCA_oob_tcp_if_include: eth0
        # Open MPI refuses an include beside an exclude, and an image may set one.
        OMPI_MCA_btl_tcp_if_exclude: ""
        OMPI_MCA_oob_tcp_if_exclude: ""
        OMPI_MCA_orte_keep_fqdn_hostnames: true
      searchPaths:
        LD_LIBRARY_PATH: [/opt/amazon/openmpi/lib, /opt/nccl/build/lib, /usr/local/nvidia/lib]

  - name: aws-all-reduce
    description: AWS's own build of nccl-tests.
    when: {platform: aws, gpu: {notIn: [rtxpro6000]}, check: nccl-all-reduce}
    settings: &aws-build
      image: public.ecr.aws/hpc-cloud/nccl-tests:cuda12.8.1-efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9
      launcherPath: /opt/amazon/openmpi/bin/mpirun
      command: [/opt/nccl-tests/build/all_reduce_perf]

  - name: aws-all-gather
    description: AWS's own build of nccl-tests.
    when: {platform: aws, gpu: {notIn: [rtxpro6000]}, check: nccl-all-gather}
    settings:
      <<: *aws-build
      command: [/opt/nccl-tests/build/all_gather_perf]

  - name: aws-alltoall
    description: AWS's own build of nccl-tests.
    when: {platform: aws, gpu: {notIn: [rtxpro6000]}, check: nccl-alltoall}
    settings:
      <<: *aws-build
      command: [/opt/nccl-tests/build/alltoall_perf, -d, uint8]

  - name: aws-b300-collectives
    description: A build on CUDA 13, which has code for this GPU.
    when: {platform: aws, gpu: b300, check: *collectives}
    settings:
      image: public.ecr.aws/hpc-cloud/nccl-tests:cuda13.0.2-efa1.48.0-ofiv1.19.0-ncclv2.30.4-1-testsv2.18.3

  - name: aws-gb300-collectives
    description: A build on CUDA 13, which has code for this GPU.
    when: {platform: aws, gpu: gb300, check: *collectives}
    settings:
      image: public.ecr.aws/hpc-cloud/nccl-tests:cuda13.1.2-efa1.50.0-ofiv1.21.1-ncclv2.31.2-1-testsv2.20.0

  - name: aws-rtxpro6000-collectives
    description: A later release of the catalog's image.
    when: {platform: aws, gpu: rtxpro6000, check: *collectives}
    settings: {image: "nvcr.io/nvidia/pytorch:26.03-py3"}
