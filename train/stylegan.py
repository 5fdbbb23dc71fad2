"""accelerate launch train/stylegan.py --data DATA --out RUN"""

from bc_gan.cli_training import TrainStyleGAN
from gan_kit.command_line import run_command

if __name__ == "__main__":
    run_command(TrainStyleGAN)
