<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1" allowed_cpuset="0x1" allowed_nodeset="0x1">
    <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[00-01]">
      <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[01-01]" pci_busid="0000:00:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
        <object type="PCIDev" pci_busid="0000:01:00.0" pci_type="0200 [0000:0000] [0000:0000] 00">
          <object type="OSDev" name="rail0" osdev_type="2"/>
        </object>
        <object type="PCIDev" pci_busid="0000:01:01.0" pci_type="0200 [0000:0000] [0000:0000] 00">
          <object type="OSDev" name="rail1" osdev_type="2"/>
        </object>
        <object type="PCIDev" pci_busid="0000:01:1c.0" pci_type="0302 [10de:2330] [0000:0000] 00"/>
      </object>
      <object type="PCIDev" pci_busid="0000:00:03.0" pci_type="0300 [1a03:2000] [0000:0000] 00"/>
    </object>
    <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[10-11]">
      <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[11-11]" pci_busid="0000:10:00.0" pci_type="0604 [0000:0000] [0000:0000] 00">
        <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0200 [0000:0000] [0000:0000] 00">
          <object type="OSDev" name="rail2" osdev_type="2"/>
        </object>
        <object type="PCIDev" pci_busid="0000:11:01.0" pci_type="0200 [0000:0000] [0000:0000] 00">
          <object type="OSDev" name="rail3" osdev_type="2"/>
        </object>
        <object type="PCIDev" pci_busid="0000:11:02.0" pci_type="0200 [15b3:1021] [0000:0000] 00">
          <object type="OSDev" name="other0" osdev_type="2"/>
        </object>
        <object type="PCIDev" pci_busid="0000:11:1c.0" pci_type="0300 [10de:2684] [0000:0000] 00"/>
      </object>
    </object>
  </object>
</topology>
