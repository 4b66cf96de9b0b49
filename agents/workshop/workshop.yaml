name: workshop
description: Answers questions about the workshop's orders, in whatever units are wanted.
signature: "question:string -> answer:string"
systemPrompt: The orders are text files. Never convert or add measurements in your head.
# Its tools' docs are too long to send with every request, so the build turns discovery on.
types:
  LengthUnit: 'class "mm, cm, m, inch, foot, yard"'
  AreaUnit: 'class "cm2, m2, sqinch, sqfoot"'
  VolumeUnit: 'class "ml, litre, usPint, usGallon"'
  MassUnit: 'class "g, kg, ounce, pound"'
  PressureUnit: 'class "kPa, bar, psi"'
  TorqueUnit: 'class "newtonMetre, poundFoot, poundInch"'
functions:
  - namespace: files
    title: Order files
    description: Lists, searches and reads the order files.
    functions:
      - mcp: files
        only:
          [list_allowed_directories, list_directory, search_files, read_text_file, read_multiple_files, get_file_info]
        idempotent: true
  - namespace: length
    title: Length
    selectionCriteria: Lengths, widths, depths and distances.
    functions:
      - name: convert
        description: Gives one length in another unit.
        signature: "value:number, from:LengthUnit, to:LengthUnit -> value:number"
        idempotent: true
      - name: total
        description: Adds up measurements of length that may be in different units.
        signature: "parts:object{ value:number, unit:LengthUnit }[], to:LengthUnit -> value:number"
        idempotent: true
      - name: ratio
        description: Says how many times one length goes into another.
        signature: "whole:object{ value:number, unit:LengthUnit }, part:object{ value:number, unit:LengthUnit } -> times:number"
        idempotent: true
  - namespace: area
    title: Area
    selectionCriteria: Surfaces, such as sheets, floors and walls.
    functions:
      - name: convert
        description: Gives one area in another unit.
        signature: "value:number, from:AreaUnit, to:AreaUnit -> value:number"
        idempotent: true
      - name: total
        description: Adds up measurements of area that may be in different units.
        signature: "parts:object{ value:number, unit:AreaUnit }[], to:AreaUnit -> value:number"
        idempotent: true
      - name: ratio
        description: Says how many times one area goes into another.
        signature: "whole:object{ value:number, unit:AreaUnit }, part:object{ value:number, unit:AreaUnit } -> times:number"
        idempotent: true
  - namespace: volume
    title: Volume
    selectionCriteria: Amounts of liquid, such as oil, paint and glue.
    functions:
      - name: convert
        description: Gives one volume in another unit.
        signature: "value:number, from:VolumeUnit, to:VolumeUnit -> value:number"
        idempotent: true
      - name: total
        description: Adds up measurements of volume that may be in different units.
        signature: "parts:object{ value:number, unit:VolumeUnit }[], to:VolumeUnit -> value:number"
        idempotent: true
      - name: ratio
        description: Says how many times one volume goes into another.
        signature: "whole:object{ value:number, unit:VolumeUnit }, part:object{ value:number, unit:VolumeUnit } -> times:number"
        idempotent: true
  - namespace: mass
    title: Mass
    selectionCriteria: Weights and loads.
    functions:
      - name: convert
        description: Gives one mass in another unit.
        signature: "value:number, from:MassUnit, to:MassUnit -> value:number"
        idempotent: true
      - name: total
        description: Adds up measurements of mass that may be in different units.
        signature: "parts:object{ value:number, unit:MassUnit }[], to:MassUnit -> value:number"
        idempotent: true
      - name: ratio
        description: Says how many times one mass goes into another.
        signature: "whole:object{ value:number, unit:MassUnit }, part:object{ value:number, unit:MassUnit } -> times:number"
        idempotent: true
  - namespace: pressure
    title: Pressure
    selectionCriteria: Compressors, tyres and hydraulics.
    functions:
      - name: convert
        description: Gives one pressure in another unit.
        signature: "value:number, from:PressureUnit, to:PressureUnit -> value:number"
        idempotent: true
      - name: total
        description: Adds up measurements of pressure that may be in different units.
        signature: "parts:object{ value:number, unit:PressureUnit }[], to:PressureUnit -> value:number"
        idempotent: true
      - name: ratio
        description: Says how many times one pressure goes into another.
        signature: "whole:object{ value:number, unit:PressureUnit }, part:object{ value:number, unit:PressureUnit } -> times:number"
        idempotent: true
  - namespace: torque
    title: Torque
    selectionCriteria: How hard to tighten bolts and screws.
    functions:
      - name: convert
        description: Gives one torque in another unit.
        signature: "value:number, from:TorqueUnit, to:TorqueUnit -> value:number"
        idempotent: true
      - name: total
        description: Adds up measurements of torque that may be in different units.
        signature: "parts:object{ value:number, unit:TorqueUnit }[], to:TorqueUnit -> value:number"
        idempotent: true
      - name: ratio
        description: Says how many times one torque goes into another.
        signature: "whole:object{ value:number, unit:TorqueUnit }, part:object{ value:number, unit:TorqueUnit } -> times:number"
        idempotent: true
