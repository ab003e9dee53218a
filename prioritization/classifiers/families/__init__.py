"""The commonest models of timm and torchvision, built without either library."""
